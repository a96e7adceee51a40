package lifecycle_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"blastlab/engine"
	"blastlab/engine/harness"
	"blastlab/engine/lifecycle"
	"blastlab/providers/docker"
)

func Example() {
	run := func(ctx context.Context) error {
		config, _ := engine.Config{}.Change([]string{"timeout=1m", "cpus=1", "memory=256m"}, nil)
		plan, err := harness.Prepare(config, harness.Use{})
		if err != nil {
			return err
		}
		provider := docker.New()
		defer provider.Close(ctx)
		m, err := lifecycle.New(ctx, provider, lifecycle.Options{
			Classes:      []lifecycle.Class{{Name: "small", Spec: plan.Spec, Options: plan.Options, Warm: 2}},
			SuspendAfter: 30 * time.Second,
		})
		if err != nil {
			return err
		}
		defer m.Close(ctx)
		sandbox, err := m.Acquire(ctx, lifecycle.Request{Tenant: "team-a", Recovery: lifecycle.Restore})
		if err != nil {
			return err
		}
		_, err = sandbox.Exec(ctx, lifecycle.Call{Command: engine.Command{Args: []string{"echo", "hello"}, Stdout: os.Stdout}})
		return err
	}
	if err := run(context.Background()); err != nil {
		log.Print(err)
	}
}

func ExamplePlan_Cost() {
	plan := lifecycle.Plan{Model: lifecycle.PerCall, Call: 0.002}
	fmt.Println(lifecycle.FormatCost(plan.Cost(lifecycle.Usage{Calls: 30})))
	// Output: 0.060000
}
