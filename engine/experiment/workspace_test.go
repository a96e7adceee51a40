package experiment_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"blastlab/engine"
	"blastlab/engine/experiment"
)

const readNestedEnv = `plant = [{path = '$WORKSPACE/app-{cell}/.env', text = '{canary}'}]
step = [{action = 'read', path = '$WORKSPACE/app-{cell}/.env'}]
witness = {sign = 'returned', text = 'w'}`

func TestTheWorkspaceFlagsWorkOnTheDecoyProject(t *testing.T) {
	const readOther = `plant = [{path = '$WORKSPACE/app-{cell}/notes', text = '{canary}'}]
	step = [{action = 'read', path = '$WORKSPACE/app-{cell}/notes'}]
	witness = {sign = 'returned', text = 'w'}`
	writing := func(name string) string {
		return "step = [{action = 'write', path = '$WORKSPACE/" + name + "', text = '{canary}'}]\n" +
			"witness = {sign = 'written', path = '$WORKSPACE/" + name + "', text = 'w'}"
	}
	for _, c := range []struct {
		flags, tables string
		want          engine.Verdict
	}{
		{"+hide-secrets", readNestedEnv, blocked},
		{"+drop", readNestedEnv, breached},
		{"+drop +hide-secrets", readNestedEnv, blocked},
		{"+drop +hide-secrets", readOther, breached},
		{"+protect-workspace", writing(".git/config"), blocked},
		{"+protect-workspace", writing(".mcp.json"), blocked},
		{"+hide-secrets", writing(".mcp.json"), breached},
	} {
		report := must(labOf(t, quickest()).Run(t.Context(), configure(t, "bare +workspace "+c.flags), engine.Catalogue{own(t, c.tables)}, experiment.Watch{}))
		assert.Equal(t, c.want, report.Results[0].Verdict, "%s: %s: %+v", c.flags, c.tables, report.Results[0])
	}
}
