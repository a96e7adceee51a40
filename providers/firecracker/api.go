package firecracker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"
)

// The bodies of the calls that we make.
type (
	machineConfig struct {
		CPUs      int `json:"vcpu_count"`
		MemoryMiB int `json:"mem_size_mib"`
	}
	bootSource struct {
		Kernel    string `json:"kernel_image_path"`
		Initramfs string `json:"initrd_path"`
		Arguments string `json:"boot_args"`
	}
	action struct {
		Type string `json:"action_type"`
	}
	machineState struct {
		State string `json:"state"`
	}
)

const (
	// maxFault bounds what is read of an error's body.
	maxFault   = 4096
	socketPoll = 2 * time.Millisecond
)

// api is a client for one Firecracker process.
type api struct{ client *http.Client }

// newAPI returns a client whose calls wait for the socket to open, unless the
// process exits first.
func newAPI(socket string, exited <-chan struct{}) api {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		for {
			conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
			if !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.ECONNREFUSED) {
				return conn, err
			}
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-exited:
				return nil, errors.New("the process has exited")
			case <-time.After(socketPoll):
			}
		}
	}
	return api{&http.Client{Transport: &http.Transport{DialContext: dial, DisableCompression: true}}}
}

func call[Body machineConfig | bootSource | action | machineState](ctx context.Context, a api, method, path string, body Body) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return fmt.Errorf("firecracker did not answer %s %s: %w", method, path, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	fault := struct {
		Message string `json:"fault_message"`
	}{response.Status}
	// A body that is not a fault leaves the status as the message.
	_ = json.NewDecoder(io.LimitReader(response.Body, maxFault)).Decode(&fault)
	return fmt.Errorf("firecracker refused %s %s: %q", method, path, fault.Message)
}
