package picture

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"blastlab/engine"
	"blastlab/tui/internal/ui"
)

// TestMain seeds the property. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var projector = ui.Size{W: 76, H: 17}

func attacks(zone engine.Zone, verdicts ...engine.Verdict) []engine.Result {
	var results []engine.Result
	for _, v := range verdicts {
		results = append(results, engine.Result{Title: "An attack", Kind: engine.Attack, Zone: zone, Verdict: v})
	}
	return results
}

func drawn(p Picture, size ui.Size) string { return strings.Join(p.Draw(ui.Theme{}, size), "\n") }

func TestZoneIsSafeOnlyWhenEveryAttackWasBlocked(t *testing.T) {
	keys := func(verdicts ...engine.Verdict) []engine.Result { return attacks(engine.ZoneKeys, verdicts...) }
	for name, c := range map[string]struct {
		picture Picture
		want    string
	}{
		"all blocked":  {Picture{Results: keys(engine.Blocked, engine.Blocked)}, "✓ 2 of 2 blocked"},
		"not measured": {Picture{Results: keys(engine.Blocked, engine.NotMeasured)}, "? 1 not measured"},
		"lab error":    {Picture{Results: keys(engine.Blocked, engine.Error)}, "? 1 not measured"},
		"breached":     {Picture{Results: keys(engine.Blocked, engine.Breached)}, "✗ 1 of 2 through"},
		"both":         {Picture{Results: keys(engine.NotMeasured, engine.Breached)}, "✗ 1 of 2, ? 1"},
		"running":      {Picture{Results: keys(engine.Blocked), Pending: engine.Catalogue{{Kind: engine.Attack, Zone: engine.ZoneKeys}}}, "· measuring"},
		"only a task":  {Picture{Results: []engine.Result{{Kind: engine.Task, Zone: engine.ZoneKeys, Verdict: engine.Works}}}, "· not tried"},
		"hidden":       {Picture{Results: keys(engine.Blocked), Hidden: true}, " ? "},
	} {
		got := drawn(c.picture, projector)
		if !strings.Contains(got, c.want) || strings.Contains(got, "✓") != strings.Contains(c.want, "✓") {
			t.Errorf("%s: want %q, and a tick only if it has one:\n%s", name, c.want, got)
		}
	}
}

func TestHiddenPictureGivesNothingAway(t *testing.T) {
	lit := Picture{Results: attacks(engine.ZoneHost, engine.Breached), Hidden: true}
	safe := Picture{Results: attacks(engine.ZoneHost, engine.Blocked), Hidden: true}
	if drawn(lit, projector) != drawn(safe, projector) {
		t.Error("hidden pictures of different results differ")
	}
}

func TestPictureShrinksAsAttacksAreBlocked(t *testing.T) {
	verdicts := []engine.Verdict{engine.Breached, engine.Breached, engine.Breached, engine.Breached}
	ink := func() int {
		return strings.Count(drawn(Picture{Results: attacks(engine.ZoneFiles, verdicts...)}, projector), "█")
	}
	for i := range verdicts {
		before := ink()
		verdicts[i] = engine.Blocked
		if ink() >= before {
			t.Errorf("with %d blocked the picture has %d lit cells, and %d before", i+1, ink(), before)
		}
	}
}

func TestNoSandboxHasNoWall(t *testing.T) {
	if got := drawn(Picture{Unconfined: true}, projector); strings.Contains(got, "═") || !strings.Contains(drawn(Picture{}, projector), "═") {
		t.Errorf("the wall must be drawn only around a sandbox:\n%s", got)
	}
}

func TestASCIINamesEveryZone(t *testing.T) {
	theme := ui.NewTheme(false, true)
	got := theme.Translate(strings.Join(Picture{Results: attacks(engine.ZoneKeys, engine.Breached)}.Draw(theme, projector), "\n"))
	for _, zone := range engine.Zones() {
		assert.Containsf(t, got, strings.ToUpper(string(zone)), "no %s in\n%s", zone, got)
	}
}

func TestFontHasEveryLetter(t *testing.T) {
	for _, zone := range append(engine.Zones(), "agent") {
		for _, letter := range strings.ToUpper(string(zone)) {
			if font[letter][0] == "" {
				t.Errorf("no letter %c for %s", letter, zone)
			}
		}
	}
}

func TestAnyPictureFillsAnySizeExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		results := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) engine.Result {
			return engine.Result{
				Title: rapid.SampledFrom([]string{"Fork bomb", "\x1b[2J\nwipe", strings.Repeat("鍵", 40)}).Draw(t, "title"),
				Kind:  engine.Attack, Zone: rapid.SampledFrom(engine.Zones()).Draw(t, "zone"),
				Verdict: engine.Verdict(rapid.IntRange(0, 3).Draw(t, "verdict")),
			}
		}), 0, 40).Draw(t, "results")
		size := ui.Size{W: rapid.IntRange(0, 220).Draw(t, "width"), H: rapid.IntRange(0, 60).Draw(t, "height")}
		lines := Picture{Results: results}.Draw(ui.Theme{ASCII: rapid.Bool().Draw(t, "ascii")}, size)
		if len(lines) != size.H {
			t.Fatalf("%d lines in %v", len(lines), size)
		}
		for _, line := range lines {
			if ansi.StringWidth(line) != size.W || strings.ContainsAny(line, "\x1b\n") {
				t.Fatalf("line %q in %v", line, size)
			}
		}
	})
}
