package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/text"
)

const (
	sarifSchema    = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	hostAccessRule = "host-access"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version,omitempty"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Automation struct {
		ID string `json:"id"`
	} `json:"automationDetails"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
	Properties  struct {
		Provider    string             `json:"provider"`
		Posture     engine.Posture     `json:"posture"`
		Flags       []string           `json:"flags"`
		Radius      string             `json:"radius"`
		Environment engine.Environment `json:"environment"`
		Settings    []engine.Setting   `json:"settings,omitempty"`
		Notes       []string           `json:"notes,omitempty"`
	} `json:"properties"`
}

type sarifInvocation struct {
	Successful bool `json:"executionSuccessful"`
}

type sarifRule struct {
	ID    string    `json:"id"`
	Short sarifText `json:"shortDescription"`
	Full  sarifText `json:"fullDescription,omitzero"`
	Help  sarifText `json:"help,omitzero"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID       string             `json:"ruleId"`
	Level        string             `json:"level"`
	Message      sarifText          `json:"message"`
	Locations    []sarifLocation    `json:"locations"`
	Fingerprints map[string]string  `json:"partialFingerprints"`
	Suppressions []sarifSuppression `json:"suppressions,omitempty"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation,omitzero"`
	Logical []sarifName `json:"logicalLocations,omitempty"`
}

type sarifName struct {
	Name string `json:"name"`
}

func writeSARIF(w io.Writer, runs ...sarifRun) error {
	return writeJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: orEmpty(runs)})
}

// sarifRunOf has a rule for each scenario, and a result for each that is not
// blocked or working.
func sarifRunOf(r engine.Report, accepted []string, o Options) sarifRun {
	run := sarifRun{Results: []sarifResult{}, Invocations: []sarifInvocation{{Successful: r.Count(engine.Error) == 0}}}
	run.Automation.ID = "blastlab/" + url.PathEscape(columnName(r)) + "/"
	about := &run.Properties
	about.Provider = r.Provider
	about.Posture = r.Posture
	about.Flags = orEmpty(r.Flags)
	about.Radius = r.Radius
	about.Environment = r.Environment
	about.Settings = r.Settings
	about.Notes = r.Notes
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "blastlab", o.Version
	driver.Rules = []sarifRule{{
		ID: hostAccessRule, Short: sarifText{"Asks for access to the host"},
		Help: sarifText{"Remove the setting, or measure it with --allow-host-access on a test machine."},
	}}
	for _, s := range r.Settings {
		if s.Finding {
			run.Results = append(run.Results, newSARIFResult(r, hostAccessRule, "error", spelled(s)+": "+s.Note, s.Line, spelled(s)))
		}
	}
	for _, result := range r.Results {
		scenario := o.scenario(result.Scenario)
		name := cmp.Or(result.Title, result.Scenario)
		driver.Rules = append(driver.Rules, sarifRule{
			ID: result.Scenario, Short: sarifMessage(name), Full: sarifMessage(scenario.Why), Help: sarifMessage(cmp.Or(scenario.Advice, scenario.Why)),
		})
		if result.Verdict.Good() {
			continue
		}
		level := "warning"
		if result.Verdict == engine.Breached {
			level = "error"
		}
		message := name + ": " + result.Verdict.String() + ". " + evidence(result)
		found := newSARIFResult(r, result.Scenario, level, message, lineOf(r, result, scenario), result.Verdict.String())
		if slices.Contains(accepted, result.Scenario) {
			found.Suppressions = []sarifSuppression{{Kind: "external", Justification: "Accepted by --allow or the baseline."}}
		}
		run.Results = append(run.Results, found)
	}
	return run
}

// SARIF reads [text](target) as a link and {0} as a placeholder, even in plain text.
var sarifEscapes = strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(s string) sarifText { return sarifText{sarifEscapes.Replace(text.Line(s))} }

func newSARIFResult(r engine.Report, rule, level, message string, line int, identity string) sarifResult {
	var at sarifLocation
	if r.Source == "" {
		at.Logical = []sarifName{{"profile " + r.Profile}}
	} else {
		uri := url.URL{Path: filepath.ToSlash(filepath.Clean(r.Source))}
		if filepath.IsAbs(r.Source) {
			uri.Scheme = "file"
		}
		at.Physical.Artifact.URI, at.Physical.Region.StartLine = uri.String(), max(line, 1)
	}
	// The evidence holds a new canary each time, so it cannot identify a result.
	sum := sha256.Sum256([]byte(strings.Join([]string{r.Source, columnName(r), rule, identity}, "\x00")))
	return sarifResult{
		RuleID: rule, Level: level, Message: sarifMessage(message), Locations: []sarifLocation{at},
		Fingerprints: map[string]string{"blastlab/v1": hex.EncodeToString(sum[:12])},
	}
}
