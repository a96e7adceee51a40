package experiment

import (
	"context"
	"slices"

	"blastlab/engine"
)

// suspectsAtOnce is how many flags are tried side by side in the search for one that breaks a task.
const suspectsAtOnce = 2

// findBreakingFlags finds at least one flag to take out. It looks first among
// the flags on the broken tasks' own surfaces, and then among all.
func (h *hardener) findBreakingFlags(ctx context.Context, broken engine.Catalogue) ([]Withheld, error) {
	likely := slices.DeleteFunc(slices.Clone(h.Added), func(c engine.Choice) bool { return len(affected(c.ID, broken)) == 0 })
	for _, suspects := range slices.CompactFunc([][]engine.Choice{likely, h.Added}, slices.Equal) {
		if breaking, err := h.breakingAmong(ctx, broken, suspects); err != nil || len(breaking) > 0 {
			return breaking, err
		}
	}
	last := Withheld{Flag: h.Added[len(h.Added)-1].ID}
	for _, task := range broken {
		last.Breaks = append(last.Breaks, task.ID)
	}
	return []Withheld{last}, nil
}

// breakingAmong returns the suspect whose removal fixes most tasks or, where
// breakers mask each other, all that break a task alone.
func (h *hardener) breakingAmong(ctx context.Context, broken engine.Catalogue, suspects []engine.Choice) ([]Withheld, error) {
	if onlyRemoveRoutes(broken, suspects) {
		return h.breakingAlone(ctx, broken, suspects)
	}
	var best Withheld
	for batch := range slices.Chunk(suspects, suspectsAtOnce) {
		var sets [][]engine.Choice
		for _, suspect := range batch {
			sets = append(sets, slices.DeleteFunc(slices.Clone(h.Added), func(c engine.Choice) bool { return c == suspect }))
		}
		reports, err := h.try(ctx, broken, sets...)
		if err != nil {
			return nil, err
		}
		for i, report := range reports {
			if mended := h.tasksWhere(report, broken, true); len(mended) > len(best.Breaks) {
				best = Withheld{Flag: batch[i].ID, Breaks: mended}
			}
		}
		if len(best.Breaks) == len(broken) {
			break
		}
	}
	if best.Flag != "" {
		return []Withheld{best}, nil
	}
	breaking, err := h.breakingAlone(ctx, broken, suspects)
	if err != nil || len(breaking) <= 1 {
		return breaking, err
	}
	return h.keepOneThatIsMadeHarmless(ctx, broken, breaking)
}

// onlyRemoveRoutes reports whether network tasks are broken and the suspects are a
// container's own network flags. None of those can make another harmless.
func onlyRemoveRoutes(broken engine.Catalogue, suspects []engine.Choice) bool {
	return !slices.ContainsFunc(broken, func(s engine.Scenario) bool { return s.Surface != engine.SurfaceNetwork }) &&
		!slices.ContainsFunc(suspects, func(c engine.Choice) bool {
			flag, _ := engine.LookupFlag(c.ID)
			return flag.Engine || !slices.Contains(flag.Surfaces, engine.SurfaceNetwork)
		})
}

func (h *hardener) breakingAlone(ctx context.Context, broken engine.Catalogue, suspects []engine.Choice) (breaking []Withheld, err error) {
	reports, err := h.try(ctx, broken, slices.Collect(slices.Chunk(suspects, 1))...)
	for i, report := range reports {
		if tasks := h.tasksWhere(report, broken, false); len(tasks) > 0 {
			breaking = append(breaking, Withheld{Flag: suspects[i].ID, Breaks: tasks})
		}
	}
	return breaking, err
}

func (h *hardener) tasksWhere(report engine.Report, tasks engine.Catalogue, works bool) (ids []string) {
	for _, task := range tasks {
		if h.spoils(report, task.ID) != works {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

// keepOneThatIsMadeHarmless keeps a breaking flag that another flag makes harmless, as the proxy does
// for an internal network.
func (h *hardener) keepOneThatIsMadeHarmless(ctx context.Context, broken engine.Catalogue, breaking []Withheld) ([]Withheld, error) {
	sets := make([][]engine.Choice, len(breaking))
	for i, kept := range breaking {
		sets[i] = slices.DeleteFunc(slices.Clone(h.Added), func(choice engine.Choice) bool {
			return choice.ID != kept.Flag && slices.ContainsFunc(breaking, func(w Withheld) bool { return w.Flag == choice.ID })
		})
	}
	reports, err := h.try(ctx, broken, sets...)
	for i, report := range reports {
		if !slices.ContainsFunc(broken, func(s engine.Scenario) bool { return h.spoils(report, s.ID) }) {
			return slices.Delete(breaking, i, i+1), nil
		}
	}
	return breaking, err
}
