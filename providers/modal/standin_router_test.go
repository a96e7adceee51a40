package modal

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"sync"
	"sync/atomic"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"blastlab/providers/internal/cloud/cloudtest"
)

const fileTool = "/__modal/.bin/modal-sandbox-fs-tools"

// router stands in for the command router, which keeps a process's output so
// that a reader can come back at any offset.
type router struct {
	pb.UnimplementedTaskCommandRouterServer
	fleet *cloudtest.Fleet
	// flaky makes every stream of output drop after one message.
	flaky atomic.Bool

	mu    sync.Mutex
	execs map[string]*execution
}

type execution struct {
	stdout, stderr recording
	wait           func() int

	mu      sync.Mutex
	stdin   io.WriteCloser
	written uint64
}

// recording is all that a process has written to one descriptor.
type recording struct {
	mu      sync.Mutex
	data    []byte
	ended   bool
	waiting []chan struct{}
}

func (r *recording) record(from io.Reader) {
	chunk := make([]byte, 64<<10)
	for ended := false; !ended; {
		n, err := from.Read(chunk)
		ended = err != nil
		r.mu.Lock()
		r.data, r.ended = append(r.data, chunk[:n]...), ended
		for _, waiter := range r.waiting {
			close(waiter)
		}
		r.waiting = nil
		r.mu.Unlock()
	}
}

// from waits for the bytes at offset, and returns none at the end.
func (r *recording) from(ctx context.Context, offset int) []byte {
	for ctx.Err() == nil {
		r.mu.Lock()
		data := r.data[offset:]
		ended := r.ended
		more := make(chan struct{})
		r.waiting = append(r.waiting, more)
		r.mu.Unlock()
		if len(data) > 0 || ended {
			return data[:min(len(data), 1<<20)]
		}
		select {
		case <-more:
		case <-ctx.Done():
		}
	}
	return nil
}

func (e *execution) write(offset uint64, data []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if offset != e.written {
		return status.Errorf(codes.InvalidArgument, "a write at %d, after %d bytes", offset, e.written)
	}
	if _, err := e.stdin.Write(data); err != nil {
		return status.Error(codes.FailedPrecondition, "stdin is closed")
	}
	e.written += uint64(len(data))
	return nil
}

func (r *router) TaskExecStart(_ context.Context, request *pb.TaskExecStartRequest) (*pb.TaskExecStartResponse, error) {
	m, args := r.fleet.Get(request.GetTaskId()), request.GetCommandArgs()
	if m == nil {
		return nil, errNoSandbox
	}
	if request.HasPtyInfo() {
		return nil, status.Error(codes.InvalidArgument, "a terminal would mangle the probe's stream")
	}
	e := &execution{}
	if args[0] == fileTool {
		e.writeFile(m, args[1])
	} else {
		env := map[string]string{}
		for _, source := range request.GetSecretSources() {
			maps.Copy(env, source.GetEnv().GetContents())
		}
		process, err := m.Start(args, env)
		if err != nil {
			return nil, status.Error(codes.FailedPrecondition, err.Error())
		}
		e.stdin, e.wait = process.Stdin, process.Wait
		go e.stdout.record(process.Stdout)
		go e.stderr.record(process.Stderr)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.execs[request.GetExecId()] = e
	return &pb.TaskExecStartResponse{}, nil
}

// writeFile plays the tool through which the SDK uploads.
func (e *execution) writeFile(m *cloudtest.Machine, command string) {
	content, stdin := io.Pipe()
	e.stdin = stdin
	e.stdout.ended = true
	e.stderr.ended = true
	e.wait = sync.OnceValue(func() int {
		var parsed struct{ WriteFile struct{ Path string } }
		data, _ := io.ReadAll(content)
		if json.Unmarshal([]byte(command), &parsed) != nil || m.WriteFile(parsed.WriteFile.Path, data) != nil {
			return 1
		}
		return 0
	})
	go e.wait()
}

func (r *router) find(execID string) *execution {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.execs[execID]
}

func (r *router) TaskExecWait(_ context.Context, request *pb.TaskExecWaitRequest) (*pb.TaskExecWaitResponse, error) {
	return pb.TaskExecWaitResponse_builder{Code: new(int32(r.find(request.GetExecId()).wait()))}.Build(), nil
}

func (r *router) TaskExecStdinWrite(_ context.Context, request *pb.TaskExecStdinWriteRequest) (*pb.TaskExecStdinWriteResponse, error) {
	return &pb.TaskExecStdinWriteResponse{}, r.find(request.GetExecId()).write(request.GetOffset(), request.GetData())
}

func (r *router) TaskExecStdinWriteStream(stream grpc.ClientStreamingServer[pb.TaskExecStdinWriteStreamRequest, pb.TaskExecStdinWriteStreamResponse]) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	e, offset := r.find(first.GetStart().GetExecId()), first.GetStart().GetOffset()
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if message.HasEnd() {
			_ = e.stdin.Close()
			return stream.SendAndClose(&pb.TaskExecStdinWriteStreamResponse{})
		}
		if err := e.write(offset, message.GetData()); err != nil {
			return err
		}
		offset += uint64(len(message.GetData()))
	}
}

func (r *router) TaskExecStdioRead(request *pb.TaskExecStdioReadRequest, stream grpc.ServerStreamingServer[pb.TaskExecStdioReadResponse]) error {
	e := r.find(request.GetExecId())
	output := &e.stdout
	if request.GetFileDescriptor() == pb.TaskExecStdioFileDescriptor_TASK_EXEC_STDIO_FILE_DESCRIPTOR_STDERR {
		output = &e.stderr
	}
	for offset := int(request.GetOffset()); ; {
		data := output.from(stream.Context(), offset)
		if len(data) == 0 {
			return nil
		}
		if err := stream.Send(pb.TaskExecStdioReadResponse_builder{Data: data}.Build()); err != nil {
			return err
		}
		if r.flaky.Load() {
			return status.Error(codes.Unavailable, "the stream dropped")
		}
		offset += len(data)
	}
}
