package dockerline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/tui/internal/ui"
)

func TestTheLitOptionStaysInViewAtEightyColumns(t *testing.T) {
	var all engine.Config
	for _, flag := range engine.Flags() {
		all = all.With(engine.Choice{ID: flag.ID, Value: flag.Default})
	}
	line := Of(all)
	require.Greater(t, len(line), 10)
	for _, option := range line[1 : len(line)-1] {
		drawn := line.Draw(ui.Theme{}, []string{option}, "", ui.Size{W: 78, H: 1})
		require.Len(t, drawn, 1)
		assert.LessOrEqual(t, ui.Width(drawn[0]), 78)
		assert.Contains(t, drawn[0], option)
		assert.True(t, strings.HasPrefix(drawn[0], "$ docker run "), drawn[0])
	}
	assert.NotContains(t, strings.Join(line.Draw(ui.Theme{}, nil, "", ui.Size{W: 158, H: 9}), ""), "…")
}

func TestALineWithNoFlags(t *testing.T) {
	assert.Equal(t, []string{"$ docker run --rm agent-image"}, Of(engine.Config{}).Draw(ui.Theme{}, nil, "", ui.Size{W: 78, H: 1}))
}

func TestAShortLineIsSplitLikeALongOne(t *testing.T) {
	short := Of(engine.Config{}.With(engine.Choice{ID: "pids-limit", Value: "100"}))
	assert.Equal(t, []string{"--pids-limit 100"}, short.Beyond(Of(engine.Config{})))
}
