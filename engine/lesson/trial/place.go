package trial

import (
	"fmt"
	"slices"
	"strconv"

	"blastlab/engine/text"
)

// Place is a position in a TOML file, kept so that a fault can name its line.
type Place struct {
	File, Source string
	key          []string
}

// In returns the place of a key of the table at p.
func (p Place) In(key string) Place {
	p.key = append(slices.Clip(p.key), key)
	return p
}

// Item returns the place of one element of the list at key.
func (p Place) Item(key string, index int) Place { return p.In(key).In(strconv.Itoa(index)) }

// Errorf returns a *text.Error at p or, for a key that is missing, at its table.
func (p Place) Errorf(format string, args ...any) error {
	line := 0
	for key := p.key; line == 0 && len(key) > 0; key = key[:len(key)-1] {
		line = text.TOMLLine(p.Source, key...)
	}
	return &text.Error{File: p.File, Line: line, Message: fmt.Sprintf(format, args...)}
}

// Wrap returns err as a fault at p.
func (p Place) Wrap(err error) error { return p.Errorf("%v", err) }
