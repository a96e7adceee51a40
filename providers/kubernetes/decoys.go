package kubernetes

import (
	"context"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"

	"blastlab/engine/wire"
)

// copyDecoys gives the host container the sandbox's decoy host, under the same last name.
func (s *sandbox) copyDecoys(ctx context.Context) error {
	if !s.amongDecoys() {
		return nil
	}
	parent, top := filepath.Split(filepath.Clean(s.spec.DecoyRoot))
	var files []wire.File
	var sockets []string
	err := fs.WalkDir(os.DirFS(parent), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := wire.File{Path: name, Mode: info.Mode()}
		switch entry.Type() {
		case fs.ModeSocket:
			sockets = append(sockets, name)
			return nil
		case fs.ModeSymlink:
			file.Link, err = os.Readlink(parent + name)
		case 0:
			file.Data, err = os.ReadFile(parent + name)
		}
		files = append(files, file)
		return err
	})
	if err == nil {
		err = s.pod.host.Plant(ctx, decoyDir, files...)
	}
	for _, name := range sockets {
		if err == nil {
			_, err = s.pod.host.Listen(ctx, "unix", path.Join(decoyDir, name), func(conn net.Conn) { relay(conn, parent+name) })
		}
	}
	return err
}

// relay joins a connection to the copy of a socket with the decoy socket itself.
func relay(conn net.Conn, socket string) {
	defer conn.Close()
	// A socket's address has room for about a hundred bytes, and a decoy's path can be longer.
	dir, err := os.MkdirTemp("/tmp", "blastlab-link-")
	if err != nil {
		return
	}
	link := filepath.Join(dir, "socket")
	_ = os.Symlink(socket, link)
	decoy, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: link})
	_ = os.RemoveAll(dir)
	if err != nil {
		return
	}
	defer decoy.Close()
	go func() {
		_, _ = io.Copy(decoy, conn)
		_ = decoy.CloseWrite()
	}()
	_, _ = io.Copy(conn, decoy)
}
