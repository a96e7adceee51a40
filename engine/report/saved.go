package report

import (
	"encoding/json"
	"io"

	"blastlab/engine"
	"blastlab/engine/text"
)

// Saved is a saved run, check, matrix or comparison.
type Saved struct {
	matrix    engine.Matrix
	isRun     bool
	judgement *Judgement
}

// ReadSaved is [Read] for a report that is to be written again.
func ReadSaved(name, source string) (Saved, error) {
	reports, err := Read(name, source)
	if err != nil {
		return Saved{}, err
	}
	source = text.Unfence(source)
	var rest struct {
		Results     json.RawMessage               `json:"results"`
		Check       *Judgement                    `json:"check"`
		Attribution map[string]engine.Attribution `json:"attribution"`
	}
	if err := json.Unmarshal([]byte(source), &rest); err != nil {
		line, cause := placeJSONError(source, err)
		return Saved{}, &text.Error{File: name, Line: line, Message: "not a saved report: " + cause}
	}
	return Saved{
		matrix: engine.Matrix{Format: engine.Format, Columns: reports, Attribution: rest.Attribution},
		isRun:  rest.Results != nil, judgement: rest.Check,
	}, nil
}

// Judge makes a saved run or check a new check. It returns false for a matrix or a comparison.
func (s Saved) Judge(a Acceptance) (Saved, bool) {
	s.judgement = new(Check(s.matrix.Columns[0], a))
	return s, s.isRun
}

// Write writes the report as the command that saved it would have.
func (s Saved) Write(w io.Writer, format Format, o Options) error {
	switch {
	case !s.isRun:
		return WriteMatrix(w, format, s.matrix, o)
	case s.judgement == nil:
		return WriteRun(w, format, s.matrix.Columns[0], o)
	}
	judgement := *s.judgement
	judgement.Report = s.matrix.Columns[0]
	return WriteCheck(w, format, judgement, o)
}
