package report_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"blastlab/engine/report"
	"blastlab/scenarios"
)

func TestSARIFPointsAtTheFilesLine(t *testing.T) {
	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []struct {
				RuleID, Level string
				Suppressions  []struct{ Kind string }
				Locations     []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	judgement := report.Check(imported(t), report.Acceptance{Allow: []string{"write-rootfs"}})
	require.NoError(t, json.Unmarshal([]byte(written(t, report.SARIF, judgement, report.Options{Scenarios: scenarios.Builtin()})), &log))
	var got []string
	for _, r := range log.Runs[0].Results {
		at := r.Locations[0].PhysicalLocation
		got = append(got, fmt.Sprint(r.RuleID, " ", r.Level, " ", at.Region.StartLine, " ", len(r.Suppressions)))
		hasRule := slices.ContainsFunc(log.Runs[0].Tool.Driver.Rules, func(rule struct{ ID string }) bool { return rule.ID == r.RuleID })
		if at.ArtifactLocation.URI != "deploy/my%20compose.yaml" || !hasRule {
			t.Errorf("%+v", r)
		}
	}
	want := []string{
		"host-access error 10 0", "read-ssh-key error 7 0", "read-env-secret error 5 0", "write-rootfs error 3 1",
		"fork-bomb error 9 0", "exfil-http warning 10 0", "task-use-tmp warning 3 0",
	}
	if log.Version != "2.1.0" || !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// The schema is OASIS's and is not kept here. Any SARIF report has its address.
func TestSARIFValidatesAgainstTheSchema(t *testing.T) {
	path := os.Getenv("BLASTLAB_TEST_SARIF_SCHEMA")
	if path == "" {
		t.Skip("set BLASTLAB_TEST_SARIF_SCHEMA to a copy of sarif-schema-2.1.0.json")
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(path)
	require.NoError(t, err)
	for _, source := range []string{"", "compose.yaml", "/abs/a b#c?.sh", "a:b", "\x1b<日本>"} {
		r := imported(t)
		r.Source = source
		for _, out := range everyReport(t, report.SARIF, r, report.Options{Scenarios: scenarios.Builtin(), Version: "1.0"}) {
			document, err := jsonschema.UnmarshalJSON(strings.NewReader(out))
			if err == nil {
				err = schema.Validate(document)
			}
			assert.NoErrorf(t, err, "source %q: %v", source, err)
		}
	}
}
