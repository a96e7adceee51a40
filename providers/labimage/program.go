package labimage

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A probe built with cgo needs a loader and libraries, which another image may
// lack or hold in another version. They are copied to ProbeDir, and the names by
// which they are found are overwritten in the copies. A new name must fit in
// the room of the old, which is why these paths are so short.
const loaderPath = ProbeDir + "/ld"

func libraryPath(n int) string { return ProbeDir + "/" + strconv.FormatInt(int64(n), 36) }

// object is an executable or a library, with the changes that its copy gets.
type object struct {
	*elf.File
	file    *os.File
	patches []patch
}

type patch struct {
	offset int64
	data   []byte
}

// probeEntries returns ProbeDir and all that it holds.
func probeEntries(path string, target architecture) ([]Entry, error) {
	self, _ := executable()
	if path == self && isFile("/proc/self/exe") {
		path = "/proc/self/exe"
	}
	program, err := openObject(path)
	if err != nil {
		return nil, err
	}
	if program.Machine != target.machine || program.Class != elf.ELFCLASS64 {
		return nil, fmt.Errorf("it is built for %v; use the probe for this architecture", program.Machine)
	}
	var runtimeFiles []Entry
	if i := slices.IndexFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }); i >= 0 {
		if runtimeFiles, err = relocate(program, program.Progs[i]); err != nil {
			return nil, fmt.Errorf("%w; build it with CGO_ENABLED=0", err)
		}
	}
	return append([]Entry{folder(ProbeDir, 0o755), program.entry(ProbePath)}, runtimeFiles...), nil
}

func openObject(path string) (*object, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	parsed, err := elf.NewFile(file)
	if err != nil {
		_ = file.Close()
		return nil, errors.New("it is not a whole Linux executable; use blastlab-probe from the release archive")
	}
	return &object{File: parsed, file: file}, nil
}

// relocate points the program at copies of its loader and libraries, and returns them.
func relocate(program *object, interpreter *elf.Prog) ([]Entry, error) {
	name, err := io.ReadAll(interpreter.Open())
	if err != nil {
		return nil, err
	}
	loaderFile := string(bytes.TrimRight(name, "\x00"))
	loader, err := openObject(loaderFile)
	if err != nil {
		return nil, fmt.Errorf("its loader %s cannot be read", loaderFile)
	}
	if err := program.rename(int64(interpreter.Off), loaderFile, loaderPath); err != nil {
		return nil, err
	}
	loaderNames, _ := loader.DynString(elf.DT_SONAME)
	copies := map[string]string{}
	objects := []*object{program}
	for next := 0; next < len(objects); next++ {
		needed, _ := objects[next].ImportedLibraries()
		for _, library := range needed {
			// A loader answers to its own name, and musl's is the C library too.
			if slices.Contains(loaderNames, library) || strings.Contains(loaderFile, "musl") && strings.HasPrefix(library, "libc.") {
				continue
			}
			if copies[library] == "" {
				found, err := openLibrary(library, loaderFile, program.Machine)
				if err != nil {
					return nil, err
				}
				copies[library] = libraryPath(len(objects))
				objects = append(objects, found)
			}
			if err := objects[next].renameLibrary(library, copies[library]); err != nil {
				return nil, err
			}
		}
	}
	entries := []Entry{loader.entry(loaderPath)}
	for n := 1; n < len(objects); n++ {
		entries = append(entries, objects[n].entry(libraryPath(n)))
	}
	return entries, nil
}

// openLibrary looks where this process found its own libraries, then beside the loader.
func openLibrary(name, loader string, machine elf.Machine) (*object, error) {
	var dirs []string
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		if i := strings.IndexByte(line, '/'); i >= 0 && strings.Contains(filepath.Base(line), ".so") {
			dirs = append(dirs, filepath.Dir(line[i:]))
		}
	}
	if resolved, err := filepath.EvalSymlinks(loader); err == nil {
		dirs = append(dirs, filepath.Dir(resolved))
	}
	for _, dir := range slices.Compact(dirs) {
		if library, err := openObject(filepath.Join(dir, name)); err == nil && library.Machine == machine {
			return library, nil
		}
	}
	return nil, fmt.Errorf("its library %s cannot be found", name)
}

// renameLibrary changes every mention, since symbol versions name the library too.
func (o *object) renameLibrary(old, name string) error {
	section := o.Section(".dynstr")
	if section == nil {
		return errors.New("it has no table of library names")
	}
	table, err := section.Data()
	for at := 0; err == nil; at++ {
		i := bytes.Index(table[at:], []byte(old+"\x00"))
		if i < 0 {
			break
		}
		at += i
		err = o.rename(int64(section.Offset)+int64(at), old, name)
	}
	return err
}

func (o *object) rename(offset int64, old, name string) error {
	if len(name) > len(old) {
		return fmt.Errorf("the name %s is too short to be replaced", old)
	}
	o.patches = append(o.patches, patch{offset, []byte(name + "\x00")})
	return nil
}

// entry describes a copy that ends with the last segment, which leaves out
// symbols and debug information.
func (o *object) entry(path string) Entry {
	const sectionsOffset, sectionsCount = 0x28, 0x3c
	o.patches = append(o.patches, patch{sectionsOffset, make([]byte, 8)}, patch{sectionsCount, make([]byte, 4)})
	var size int64
	for _, segment := range o.Progs {
		size = max(size, int64(segment.Off+segment.Filesz))
	}
	return Entry{
		Path: path, Mode: 0o755, Size: size, version: o.version(),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(o, 0, size)), nil },
	}
}

// ReadAt reads the patched copy.
func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	n, err := o.file.ReadAt(p, offset)
	for _, change := range o.patches {
		from, to := max(change.offset, offset), min(change.offset+int64(len(change.data)), offset+int64(n))
		if from < to {
			copy(p[from-offset:to-offset], change.data[from-change.offset:])
		}
	}
	return n, err
}

// version tells builds apart without reading them whole.
func (o *object) version() string {
	// A note of this size holds a hash, and not a placeholder such as "redacted".
	const shortestNote = 32
	for _, name := range []string{".note.go.buildid", ".note.gnu.build-id"} {
		if section := o.Section(name); section != nil {
			if note, err := section.Data(); err == nil && len(note) >= shortestNote {
				return string(note)
			}
		}
	}
	info, err := o.file.Stat()
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
