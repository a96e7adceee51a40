// Withengine runs a command beside a private Docker engine, and removes the
// engine afterwards. It needs root.
//
//	go run ./providers/docker/dockertest/withengine go test ./...
//
// All test processes then share that one engine, where each would start its own.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"blastlab/providers/docker/dockertest"
)

func main() {
	var options dockertest.Options
	flag.StringVar(&options.StorageDriver, "storage-driver", "", "the daemon's storage driver")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: withengine [-storage-driver NAME] COMMAND [ARG...]")
		os.Exit(2)
	}
	if err := run(options, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "withengine:", err)
		os.Exit(1)
	}
}

func run(options dockertest.Options, args []string) (err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	engine, err := dockertest.NewEngine(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Stop()) }()

	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "DOCKER_HOST="+engine.Host, dockertest.HostVariable+"="+engine.Host)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			_ = cmd.Process.Signal(received)
		}
	}()
	return cmd.Wait()
}
