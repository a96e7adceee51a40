package tree_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"blastlab/engine/tree"
)

// An agent's work comes back to the operator, without what it planted.
func Example() {
	base, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(base)
	sandbox, checkout := filepath.Join(base, "sandbox"), filepath.Join(base, "checkout")
	_ = os.CopyFS(sandbox, fstest.MapFS{
		"main.go": {Data: []byte("package main\n")},
		".git":    {Data: []byte("gitdir: planted\n")},
		"notes":   {Data: []byte("../../.ssh/id_rsa"), Mode: os.ModeSymlink},
	})

	var stream bytes.Buffer
	if _, err := tree.Pack(&stream, sandbox, tree.Options{}); err != nil {
		fmt.Println(err)
	}
	got, err := tree.Unpack(&stream, checkout, tree.Options{Protect: true, Mirror: true})
	fmt.Println(got.Files, "file, error:", err)
	for _, refusal := range got.Refused {
		fmt.Println(refusal)
	}
	// Output:
	// 1 file, error: <nil>
	// ".git": is part of a git directory
	// "notes": is a symlink that leads out of the tree
}
