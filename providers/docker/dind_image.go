package docker

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"blastlab/providers/labimage"
)

const officialImage = "docker:dind"

// nestedImage returns an image with a Docker daemon in it, and a note on its origin.
func (d *daemon) nestedImage(ctx context.Context) (name, origin string, err error) {
	if found, err := d.hasImage(ctx, officialImage); found || err != nil {
		return officialImage, "The nested daemon is that of the image " + officialImage + ".", err
	}
	files, err := hostDaemonFiles(ctx, d.goarch())
	if err != nil {
		return "", "", d.unavailable(fmt.Sprintf("the daemon has no image %s, and %v", officialImage, err), "run `docker pull "+officialImage+"`")
	}
	name = imageRepository + ":dind-" + files.id()
	return name, "The nested daemon is a copy of this machine's, as there is no image " + officialImage + ".", d.ensureImage(ctx, name, files.writeTar)
}

// hostFiles maps a path in the image to the file of this machine that goes there.
type hostFiles map[string]string

func hostDaemonFiles(ctx context.Context, goarch string) (hostFiles, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != goarch {
		return nil, fmt.Errorf("this machine has no linux/%s programs to make one from", goarch)
	}
	files := hostFiles{}
	for _, name := range []string{
		"dockerd", "docker", "docker-init", "docker-proxy", "containerd", "containerd-shim-runc-v2", "runc", "iptables", "mount",
	} {
		path, err := findProgram(name)
		if err != nil {
			return nil, fmt.Errorf("this machine has no %s to make one from", name)
		}
		files["/usr/bin/"+name] = path
	}
	// iptables loads its matches and targets as it meets them.
	for _, pattern := range []string{"/usr/lib*/xtables/*.so", "/usr/lib/*/xtables/*.so", "/etc/protocols"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			files[path] = path
		}
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// ldd fails on a static program, and still lists the libraries of the rest.
	listing, _ := exec.CommandContext(ctx, "ldd", slices.Collect(maps.Values(files))...).Output()
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(listing), -1) {
		files[match[1]] = match[1]
	}
	return files, ctx.Err()
}

// findProgram also looks where an ordinary user's PATH does not.
func findProgram(name string) (path string, err error) {
	for _, dir := range []string{"", "/usr/sbin", "/sbin", "/usr/libexec/docker"} {
		if path, err = exec.LookPath(filepath.Join(dir, name)); err == nil {
			break
		}
	}
	return path, err
}

func (f hostFiles) id() string {
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if info, err := os.Stat(f[path]); err == nil {
			fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// writeTar leaves the probe out, so that one image serves every build of blastlab.
func (f hostFiles) writeTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	headers := []tar.Header{
		{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777},
		{Typeflag: tar.TypeDir, Name: "run/", Mode: 0o755},
		{Typeflag: tar.TypeSymlink, Name: "var/run", Linkname: "../run"},
	}
	for _, tool := range []string{"sh", "cat", "mkdir"} {
		headers = append(headers, tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + tool, Linkname: labimage.ProbePath})
	}
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if err := addFile(archive, path[1:], f[path]); err != nil {
			return err
		}
	}
	return archive.Close()
}

func addFile(archive *tar.Writer, name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
