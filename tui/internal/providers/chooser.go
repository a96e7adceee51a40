package providers

import (
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine/chooser"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/kit"
)

var (
	earlierKey = kit.NewKey("left h backspace", "back", "")
	restartKey = kit.NewKey("r", "start over", "")
)

// questionnaire is the dialog that asks the chooser's questions, one at a time,
// and then shows its advice. It keeps its answers when closed.
type questionnaire struct {
	desk    *desk.Desk
	answers chooser.Answers
	// at is the index of the question in view. Past the last comes the advice.
	at     int
	cursor kit.Cursor
	advice kit.Pager
}

func newQuestionnaire(d *desk.Desk) questionnaire {
	return questionnaire{desk: d, answers: chooser.Answers{}}
}

func (q *questionnaire) finished() bool { return q.at == len(chooser.Questions()) }

func (q *questionnaire) goTo(at int) {
	q.at = max(at, 0)
	if q.finished() {
		q.advice = kit.Pager{Title: "Recommendation", Lines: q.adviceLines}
		return
	}
	question := chooser.Questions()[q.at]
	q.cursor.Index = max(slices.Index(question.AnswerIDs(), q.answers[question.ID]), 0)
}

func (q *questionnaire) Key(msg tea.KeyMsg) bool {
	switch {
	case earlierKey.Is(msg):
		q.goTo(q.at - 1)
	case restartKey.Is(msg):
		clear(q.answers)
		q.goTo(0)
	case q.finished():
		return q.advice.Key(msg)
	case kit.Accept.Is(msg):
		question := chooser.Questions()[q.at]
		q.answers[question.ID] = question.Answers[q.cursor.Index].ID
		q.goTo(q.at + 1)
	case !q.cursor.Key(msg, len(chooser.Questions()[q.at].Answers)):
		return kit.Close.Is(msg)
	}
	return false
}

func (q *questionnaire) View(t kit.Theme, size kit.Size) []string {
	if q.finished() {
		return q.advice.View(t, size)
	}
	size.W = min(size.W, 76)
	questions, width := chooser.Questions(), size.Inner().W
	question := questions[q.at]
	lines := append(t.Para(kit.Strong, question.Text, width), "")
	for i, answer := range question.Answers {
		if i == q.cursor.Index {
			lines = append(lines, t.Highlight("› "+answer.Text, width))
		} else {
			lines = append(lines, "  "+answer.Text)
		}
	}
	panel := kit.Panel{Title: fmt.Sprintf("%d of %d: %s", q.at+1, len(questions), question.Factor), Focused: true}
	if advice, err := chooser.Recommend(q.answers); err == nil && len(q.answers) > 0 {
		panel.Foot = "so far: " + t.Paint(kit.Strong, advice.Ranked[0].Title)
	}
	size.H = min(size.H, max(len(lines)+2, 10))
	return t.Panel(panel, lines, size)
}

func (q *questionnaire) Footer() []kit.Key {
	if q.finished() {
		return append([]kit.Key{earlierKey, restartKey}, q.advice.Footer()...)
	}
	return []kit.Key{kit.Accept.As("answer"), earlierKey, kit.Close}
}

// shortlist is how many candidates get their reasons spelt out.
const shortlist = 3

func (q *questionnaire) adviceLines(width int) []string {
	t := q.desk.Theme
	advice, err := chooser.Recommend(q.answers)
	if err != nil {
		return t.Problem(err, width)
	}
	var lines []string
	for i, candidate := range advice.Ranked[:min(shortlist, len(advice.Ranked))] {
		here := q.desk.Availability(candidate.Provider)
		here.Word += " here"
		lines = append(lines, kit.Spread(t.Paint(kit.Accent, fmt.Sprintf("%d. %s", i+1, candidate.Title)), t.Label(here), width))
		lines = append(lines, kit.Indent("   ", t.Fields(width-3,
			kit.Field{Label: "For", Text: strings.Join(candidate.Reasons, "\n")},
			kit.Field{Label: "Against", Text: strings.Join(candidate.Cautions, "\n"), Tone: kit.Unsure}))...)
		lines = append(lines, "")
	}
	var ruledOut []kit.Field
	for _, exclusion := range advice.RuledOut {
		ruledOut = append(ruledOut, kit.Field{Label: exclusion.Provider, Text: strings.Join(exclusion.Reasons, " ")})
	}
	if len(ruledOut) > 0 {
		lines = slices.Concat(lines, []string{t.Paint(kit.Strong, "Ruled out")}, kit.Indent("   ", t.Fields(width-3, ruledOut...)), []string{""})
	}
	return append(lines, t.Para(kit.Dim, "This is advice from the course and the vendors' manuals. It is not measured.", width)...)
}
