package experiment_test

import (
	"context"
	"fmt"
	"log"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/providers/none"
	"blastlab/scenarios"
)

func ExampleLab_Run() {
	ctx := context.Background()
	provider := none.New()
	lab, err := experiment.NewLab(ctx, provider)
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close(ctx)
	defer lab.Close(ctx)

	chosen, _ := scenarios.Builtin().Select(engine.Defensive, "read-ssh-key")
	report, err := lab.Run(ctx, engine.Config{}, chosen, experiment.Watch{})
	fmt.Println(report.Results[0].Verdict, err)
	fmt.Println(report.Radius)
	// Output:
	// breached <nil>
	// Can read the operator's keys.
}
