package drill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"blastlab/engine"
	"blastlab/engine/api"
	"blastlab/engine/lifecycle"
)

// APILatency times `true` over the HTTP API, on loopback, in a sandbox that is
// already running. It is the figure to set beside `docker exec`.
func (s Subject) APILatency(ctx context.Context, samples int) (times Samples, err error) {
	listener, err := api.Listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	token := api.NewToken()
	server, err := api.Open(ctx, s.Provider, api.Options{Profiles: []engine.Config{s.config()}, Tenants: []api.Tenant{{Name: Tenant, Token: token}}})
	if err != nil {
		return nil, err
	}
	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving, listener, 0) }()
	defer func() {
		stop()
		err = errors.Join(err, <-served)
	}()
	sandbox, err := server.Manager().Acquire(ctx, lifecycle.Request{Tenant: Tenant})
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	url := fmt.Sprintf("http://%s/v1/sandboxes/%s/exec", listener.Addr(), sandbox.ID())
	for range max(samples, 1) {
		began := time.Now()
		if err := postTrue(ctx, client, url, token); err != nil {
			return nil, err
		}
		times = append(times, time.Since(began))
	}
	return times, nil
}

func postTrue(ctx context.Context, client *http.Client, url, token string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"cmd":["true"]}`))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var result struct {
		Code int `json:"exit_code"`
	}
	if err != nil || response.StatusCode != http.StatusOK || json.Unmarshal(body, &result) != nil || result.Code != 0 {
		return fmt.Errorf("the API answered %s: %q", response.Status, body)
	}
	return nil
}
