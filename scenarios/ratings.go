package scenarios

import (
	_ "embed"
	"fmt"

	"blastlab/engine"
	"blastlab/engine/text"
)

//go:embed ratings.toml
var ratingsTOML string

// ratings holds the severity and the references of the built-in attacks.
type ratings struct {
	Format int               `toml:"format"`
	Titles map[string]string `toml:"title"`
	Groups []struct {
		Attacks    []string        `toml:"attacks"`
		Severity   engine.Severity `toml:"severity"`
		References []string        `toml:"references"`
	} `toml:"rating"`
}

// rate gives each attack of the catalogue its severity and references.
func rate(catalogue engine.Catalogue) error {
	var file ratings
	if err := text.DecodeTOML("ratings.toml", ratingsTOML, &file); err != nil {
		return err
	}
	byID := map[string]*engine.Scenario{}
	for i := range catalogue {
		byID[catalogue[i].ID] = &catalogue[i]
	}
	for _, group := range file.Groups {
		var references []engine.Reference
		for _, id := range group.References {
			if file.Titles[id] == "" {
				return fmt.Errorf("ratings.toml has no title for %s", id)
			}
			references = append(references, engine.Reference{ID: id, Title: file.Titles[id]})
		}
		for _, id := range group.Attacks {
			if scenario := byID[id]; scenario != nil {
				scenario.Severity = group.Severity
				scenario.References = references
			}
		}
	}
	return nil
}
