package vm

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"blastlab/engine"
)

// KernelVariable names the guest's kernel, in place of the newest in /boot.
const KernelVariable = "BLASTLAB_KERNEL"

// Format is how a kernel is packaged.
type Format int

// The formats.
const (
	// ELF is an uncompressed vmlinux.
	ELF Format = iota + 1
	// BzImage is x86's compressed vmlinuz.
	BzImage
	// ARM64Image is an uncompressed Image.
	ARM64Image
)

// Offsets in a bzImage, from the kernel's x86 boot protocol.
const (
	bzSetupSectors, bzMagic, bzVersion = 0x1f1, 0x202, 0x20e
	bzPayloadOffset, bzPayloadLength   = 0x248, 0x24c
	sector                             = 512
	// headerSize holds all of the set-up code, and so the version string.
	headerSize = 64 << 10
)

// Kernel is a Linux kernel on this machine.
type Kernel struct {
	Path   string
	Format Format
	// Release is what uname will say, or empty if the file does not tell.
	Release string

	built time.Time
	// key changes whenever the file does.
	key string
	// payload is the span of a bzImage that holds the compressed vmlinux.
	payloadOffset, payloadLength int64
}

// FindKernel returns the kernel that $BLASTLAB_KERNEL names, or else the newest
// in /boot, or an *engine.UnavailableError.
func FindKernel(providerID string) (Kernel, error) {
	return findKernel(providerID, os.Getenv(KernelVariable), "/boot")
}

func findKernel(providerID, named, bootDir string) (Kernel, error) {
	unavailable := func(cause, cure string) (Kernel, error) {
		return Kernel{}, &engine.UnavailableError{Provider: providerID, Cause: cause, Cure: cure}
	}
	if named != "" {
		kernel, err := readKernel(named)
		if err != nil {
			return unavailable(fmt.Sprintf("$%s: %v", KernelVariable, err), "point it at a vmlinuz or vmlinux that you can read, or unset it")
		}
		return kernel, nil
	}
	paths, _ := filepath.Glob(filepath.Join(bootDir, "vmlinu[xz]*"))
	var kernels []Kernel
	var refusal error
	for _, path := range paths {
		if kernel, err := readKernel(path); err != nil {
			refusal = err
		} else {
			kernels = append(kernels, kernel)
		}
	}
	switch {
	case len(kernels) > 0:
		return slices.MaxFunc(kernels, func(a, b Kernel) int { return a.built.Compare(b.built) }), nil
	case refusal != nil:
		// Ubuntu lets only root read its kernels.
		return unavailable("no kernel in "+bootDir+" can be used: "+refusal.Error(),
			"copy one with `sudo install -m 644`, and name the copy in $"+KernelVariable)
	}
	return unavailable("there is no kernel in "+bootDir,
		"install one, such as Debian's linux-image-cloud-amd64, or name one in $"+KernelVariable)
}

func readKernel(path string) (Kernel, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Kernel{}, err
	}
	notKernel := fmt.Errorf("%s is not a Linux kernel", path)
	info, err := os.Stat(path)
	if err != nil {
		return Kernel{}, err
	} else if !info.Mode().IsRegular() {
		return Kernel{}, notKernel
	}
	file, err := os.Open(path)
	if err != nil {
		return Kernel{}, err
	}
	defer file.Close()
	header := make([]byte, headerSize)
	if _, err := file.ReadAt(header, 0); errors.Is(err, io.EOF) {
		return Kernel{}, notKernel
	} else if err != nil {
		return Kernel{}, err
	}
	sum := sha256.Sum256(fmt.Append(nil, path, info.Size(), info.ModTime().UnixNano()))
	kernel := Kernel{Path: path, built: info.ModTime(), key: fmt.Sprintf("%x", sum[:6])}
	_, kernel.Release, _ = strings.Cut(filepath.Base(path), "-")
	const arm64Magic = 0x38
	switch {
	case bytes.HasPrefix(header, []byte("\x7fELF")):
		kernel.Format = ELF
	case bytes.HasPrefix(header[arm64Magic:], []byte("ARM\x64")):
		kernel.Format = ARM64Image
	case bytes.HasPrefix(header[bzMagic:], []byte("HdrS")):
		kernel.readBzImage(header)
	default:
		return Kernel{}, notKernel
	}
	return kernel, nil
}

func (k *Kernel) readBzImage(header []byte) {
	le := binary.LittleEndian
	k.Format = BzImage
	k.payloadOffset = (int64(header[bzSetupSectors])+1)*sector + int64(le.Uint32(header[bzPayloadOffset:]))
	k.payloadLength = int64(le.Uint32(header[bzPayloadLength:]))
	if at := int(le.Uint16(header[bzVersion:])) + sector; at > sector && at < len(header) {
		version, _, _ := bytes.Cut(header[at:], []byte{0})
		k.Release, _, _ = strings.Cut(string(version), " ")
	}
}
