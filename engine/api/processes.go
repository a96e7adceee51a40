package api

import (
	"errors"
	"net/http"
	"time"

	"blastlab/engine/lifecycle"
	"blastlab/engine/text"
)

// maxProcessOutput is how much is kept of the end of a background command's stdout, and of its stderr.
const maxProcessOutput = 256 << 10

type processState string

const (
	processRunning processState = "running"
	processExited  processState = "exited"
	processStopped processState = "stopped"
	processLost    processState = "lost"
)

type processReply struct {
	ID       string       `json:"id"`
	Cmd      []string     `json:"cmd"`
	Started  time.Time    `json:"started"`
	State    processState `json:"state"`
	ExitCode *int         `json:"exit_code,omitempty"`
	TimedOut bool         `json:"timed_out"`
	*outputReply
}

func describeProcess(x exchange, p *lifecycle.Process) processReply {
	described := processReply{ID: p.ID, Cmd: p.Command.Args, Started: p.Started, State: processRunning}
	if p.Running() {
		return described
	}
	switch exit, err := p.Wait(x.Context()); {
	case err == nil:
		described.State = processExited
		described.ExitCode = &exit.Code
		described.TimedOut = exit.TimedOut
	case errors.Is(err, lifecycle.ErrStopped):
		described.State = processStopped
	default:
		described.State = processLost
	}
	return described
}

func startProcess(x exchange, sandbox *lifecycle.Sandbox) error {
	request, err := decode[execRequest](x)
	if err != nil {
		return err
	}
	call, err := request.call()
	if err != nil {
		return err
	}
	output := &commandOutput{request: execRequest{Cmd: request.Cmd, Encoding: request.Encoding}}
	output.stdout = text.Buffer{Limit: maxProcessOutput, KeepEnd: true}
	output.stderr = text.Buffer{Limit: maxProcessOutput, KeepEnd: true}
	call.Stdout = output
	call.Stderr = &output.stderr
	p, err := sandbox.Start(x.Context(), call)
	if err != nil {
		return err
	}
	x.w.Header().Set("Location", "/v1/sandboxes/"+sandbox.ID()+"/processes/"+p.ID)
	return reply(x.w, http.StatusCreated, describeProcess(x, p))
}

func listProcesses(x exchange, sandbox *lifecycle.Sandbox) error {
	processes := []processReply{}
	for _, p := range sandbox.Processes() {
		processes = append(processes, describeProcess(x, p))
	}
	return reply(x.w, http.StatusOK, processes)
}

func showProcess(x exchange, sandbox *lifecycle.Sandbox) error {
	p, err := sandbox.Process(x.PathValue("process"))
	if err != nil {
		return err
	}
	// The state is read first, so that a command which has ended shows all of its output.
	described := describeProcess(x, p)
	if output, ok := p.Command.Stdout.(*commandOutput); ok {
		described.outputReply = new(output.describe(sandbox))
	}
	return reply(x.w, http.StatusOK, described)
}

func stopProcess(x exchange, sandbox *lifecycle.Sandbox) error {
	p, err := sandbox.Process(x.PathValue("process"))
	if err != nil {
		return err
	}
	return noContent(x.w, p.Stop(x.Context()))
}
