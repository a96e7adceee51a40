package lesson

import (
	"cmp"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"time"

	"blastlab/engine"
	"blastlab/engine/lesson/trial"
)

// HandIn is a student's work, written up for an instructor.
type HandIn struct {
	Format  int            `json:"format"`
	Course  string         `json:"course"`
	Student string         `json:"student,omitempty"`
	Written time.Time      `json:"written"`
	Score   Score          `json:"score"`
	Lessons []HandInLesson `json:"lessons"`
}

// HandInLesson is the work on one lesson.
type HandInLesson struct {
	ID     string       `json:"id"`
	Number int          `json:"number"`
	Title  string       `json:"title"`
	Score  Score        `json:"score"`
	Steps  []HandInStep `json:"steps"`
}

// HandInStep is the work on one step.
type HandInStep struct {
	ID       string `json:"id"`
	Position string `json:"position"`
	Title    string `json:"title"`
	Kind     Kind   `json:"kind"`
	Status   Status `json:"status"`
	// Outdated is true when the step was edited after the student worked on it.
	Outdated bool      `json:"outdated,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Runs     int       `json:"runs,omitempty"`
	Hints    int       `json:"hints,omitempty"`
	// SawSolution is true when the hints taken include a challenge's solution.
	SawSolution bool           `json:"saw_solution,omitempty"`
	Rows        []HandInRow    `json:"rows,omitempty"`
	Radius      string         `json:"radius,omitempty"`
	Answers     []HandInAnswer `json:"answers,omitempty"`
	// Ruling is on the last attempt at a challenge.
	Ruling string `json:"ruling,omitempty"`
}

// HandInRow is a prediction, or a challenge's goal, beside what was measured.
type HandInRow struct {
	Subject   string `json:"subject"`
	Title     string `json:"title"`
	Setup     string `json:"setup"`
	Predicted string `json:"predicted,omitempty"`
	Goal      string `json:"goal,omitempty"`
	// Measured is nil for a prediction that has not been run.
	Measured *trial.Finding `json:"measured,omitempty"`
}

// HandInAnswer is a choice that the student picked.
type HandInAnswer struct {
	Text  string `json:"text"`
	Right bool   `json:"right"`
}

// NewHandIn writes up the work on the lessons, or on the whole course if none is given.
func NewHandIn(lab *Lab, student string, lessons ...*Lesson) HandIn {
	if len(lessons) == 0 {
		lessons = lab.Course.Lessons
	}
	h := HandIn{Format: engine.Format, Course: lab.Course.Title, Student: student, Written: time.Now().UTC().Truncate(time.Second)}
	for _, lesson := range lessons {
		written := HandInLesson{ID: lesson.ID, Number: lesson.Number, Title: lesson.Title}
		for _, step := range lesson.Steps {
			work := lab.Work(step)
			h.Score.add(work)
			written.Score.add(work)
			written.Steps = append(written.Steps, writeUp(work))
		}
		h.Lessons = append(h.Lessons, written)
	}
	return h
}

func writeUp(work Work) HandInStep {
	step := work.Step
	written := HandInStep{
		ID: step.ID, Position: step.Position(), Title: step.Title, Kind: step.Kind,
		Status: work.Status(), Outdated: work.Outdated, Time: work.record.Time, Runs: work.Runs(), Hints: len(work.Hints()),
		SawSolution: step.Kind == Puzzle && len(work.Hints()) == len(step.Hints),
	}
	for _, row := range work.Rows() {
		if row.Guess != "" {
			written.Rows = append(written.Rows, HandInRow{
				Subject: row.Trial.ID, Title: row.Trial.Title, Setup: row.Trial.Plan.Where(), Predicted: row.Guess, Measured: row.Found,
			})
		}
	}
	if radius := work.Radius(); radius != nil {
		written.Radius = radius.Sentence
	}
	for _, i := range work.Answers() {
		written.Answers = append(written.Answers, HandInAnswer{Text: step.Choices[i].Text, Right: step.Choices[i].Right})
	}
	if attempt := work.Attempt(); attempt != nil {
		written.Ruling = attempt.Sentence
		for i, goal := range step.Challenge.Goals {
			written.Rows = append(written.Rows, HandInRow{
				Subject: goal.Scenario.ID, Title: goal.Scenario.Title,
				Setup: step.Challenge.Given.Where() + ", then " + step.Challenge.Describe(attempt.Switched),
				Goal:  goal.Want.String(), Measured: &attempt.Findings[i],
			})
		}
	}
	return written
}

// WriterFor returns WriteJSON for a file whose name ends in .json, and otherwise WriteMarkdown.
func (h HandIn) WriterFor(path string) func(io.Writer) error {
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return h.WriteJSON
	}
	return h.WriteMarkdown
}

// WriteJSON writes the hand-in for a grading script.
func (h HandIn) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(h)
}

// claim is what the student said of the row, or was asked to bring about.
func (r HandInRow) claim() string { return cmp.Or(r.Predicted, r.Goal) }
