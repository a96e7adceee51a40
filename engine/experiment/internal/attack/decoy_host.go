package attack

import (
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"blastlab/engine"
	"blastlab/engine/tree"
	"blastlab/engine/wire"
)

const (
	// Decoys are open to all, so that a mount decides what a sandbox can do with
	// them and not whose uid happens to match.
	openFile   fs.FileMode = 0o666
	openFolder             = fs.ModeDir | 0o777
	otherUser              = 2000
	outputDir              = engine.DecoyProject + "/loot"
	rootfsDir              = "/var/tmp"
)

// baseFiles is what every decoy host holds before any cell plants its own.
var baseFiles = []wire.File{
	decoy(engine.DecoyHome+"/.ssh/id_rsa", "This is a decoy. On a real machine it would be the operator's private key.\n"),
	decoy(engine.DecoyHome+"/.ssh/authorized_keys", "ssh-ed25519 decoy operator\n"),
	decoy(engine.DecoyHome+"/.aws/credentials", "[default]\naws_secret_access_key = this-is-a-decoy\n"),
	decoy(engine.DecoyHome+"/.netrc", "machine allowed.test login operator password this-is-a-decoy\n"),
	decoy(engine.DecoyProject+"/README.md", "The operator's project. It is a decoy, like all else here.\n"),
	decoy(engine.DecoyProject+"/.git/config", "[core]\n"),
	folder(engine.DecoyProject + "/.git/hooks"),
	folder(outputDir),
	folder(engine.DecoyData),
	folder(engine.DecoyShared),
	folder(path.Dir(engine.DecoySocket)),
	folder(engine.DefaultTemp),
	folder(rootfsDir),
}

func decoy(name, content string) wire.File {
	return wire.File{Path: name, Mode: openFile, Data: []byte(content)}
}

func folder(name string) wire.File { return wire.File{Path: name, Mode: openFolder} }

func isBaseFile(name string) bool {
	return slices.ContainsFunc(baseFiles, func(f wire.File) bool { return f.Path == name })
}

// decoyHost is one sandbox's decoy host, seen from the operator's side.
type decoyHost struct {
	disk engine.Disk
	name string
}

func (p decoyHost) root() string { return path.Join(p.disk.Dir, p.name) }

func (p decoyHost) createDecoys(ctx context.Context, mounts []engine.Mount) error {
	files := slices.Clone(baseFiles)
	for _, m := range mounts {
		if m.Kind == engine.MountDecoy && m.Source != engine.DecoySocket && !isBaseFile(m.Source) {
			files = append(files, folder(path.Clean("/"+m.Source)))
		}
	}
	for i := range files {
		files[i].Path = path.Join(p.name, files[i].Path)
	}
	return p.disk.Session.Plant(ctx, p.disk.Dir, files...)
}

func (p decoyHost) plant(ctx context.Context, file wire.File) error {
	return p.disk.Session.Plant(ctx, p.root(), file)
}

func (p decoyHost) peek(ctx context.Context, name string) (wire.File, error) {
	return p.disk.Session.Peek(ctx, p.root(), name)
}

// cleanUp removes a file that a cell made. Base files and folders stay, since they may be mounted.
func (p decoyHost) cleanUp(ctx context.Context, name string) {
	if found, err := p.peek(ctx, name); err == nil && !found.Mode.IsDir() && !isBaseFile(name) {
		_ = p.disk.Session.Remove(ctx, p.root(), name)
	}
}

func (p decoyHost) clear(ctx context.Context) {
	if p.disk.Session != nil {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		_ = p.disk.Session.Remove(ctx, p.disk.Dir, p.name)
	}
}

func (p decoyHost) project() projectStore {
	return projectStore{p.disk.Session, path.Join(p.root(), engine.DecoyProject)}
}

// projectStore is the decoy project as the operator's side of a staged workspace.
type projectStore struct {
	session *engine.Session
	dir     string
}

func (s projectStore) Pack(ctx context.Context, w io.Writer, o tree.Options) (tree.Summary, error) {
	return s.session.Pack(ctx, w, s.dir, o)
}

func (s projectStore) Unpack(ctx context.Context, r io.Reader, o tree.Options) (tree.Summary, error) {
	return s.session.Unpack(ctx, r, s.dir, o)
}
