package terminal

import (
	"image"
	"image/color"
	"image/gif"
	"time"
)

const (
	// filmTick is how often the screen is looked at, and gifUnit what a GIF counts time in.
	filmTick = 30 * time.Millisecond
	gifUnit  = 10 * time.Millisecond
)

// still is the screen at one moment.
type still struct {
	cells snapshot
	at    time.Time
}

// Film records the screen at its real speed, until the function that it returns is called.
func (t *Terminal) Film(p Palette) (finish func() (*gif.GIF, error)) {
	stop, taken := make(chan struct{}), make(chan []still)
	go func() {
		var stills []still
		for written := -1; ; {
			// A frame arrives in pieces, so one is taken only once the program has paused.
			now := t.written()
			time.Sleep(gifUnit)
			if now != written && now == t.written() {
				written = now
				stills = append(stills, still{t.snapshot(), time.Now()})
			}
			select {
			case <-stop:
				taken <- stills
				return
			case <-time.After(filmTick - gifUnit):
			}
		}
	}()
	return func() (*gif.GIF, error) {
		end := time.Now()
		close(stop)
		return animate(<-taken, end, p)
	}
}

func (t *Terminal) written() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.Len()
}

// animate draws the stills. Each frame holds only the pixels that changed.
func animate(stills []still, end time.Time, p Palette) (*gif.GIF, error) {
	film, colours := &gif.GIF{}, p.shades()
	nearest := map[color.RGBA]uint8{}
	var last *image.RGBA
	for i, s := range stills {
		picture, err := s.cells.draw(p)
		if err != nil {
			return nil, err
		}
		frame := image.NewPaletted(picture.Bounds(), colours)
		changed := image.Rect(0, 0, 1, 1)
		for y := range picture.Rect.Dy() {
			for x := range picture.Rect.Dx() {
				pixel := picture.RGBAAt(x, y)
				if last != nil && last.RGBAAt(x, y) == pixel {
					continue
				}
				if _, known := nearest[pixel]; !known {
					nearest[pixel] = uint8(colours[1:].Index(pixel) + 1)
				}
				frame.SetColorIndex(x, y, nearest[pixel])
				changed = changed.Union(image.Rect(x, y, x+1, y+1))
			}
		}
		until := end
		if i+1 < len(stills) {
			until = stills[i+1].at
		}
		film.Image = append(film.Image, frame.SubImage(changed).(*image.Paletted))
		// Browsers slow down a frame that is shorter than two units.
		film.Delay = append(film.Delay, max(int(until.Sub(s.at)/gifUnit), 2))
		last = picture
	}
	return film, nil
}

// shades returns a transparent colour, and then each colour blended into the background in steps.
func (p Palette) shades() color.Palette {
	const steps = 14
	shades := color.Palette{color.RGBA{}, rgb(p.Background)}
	for _, hex := range append(p.Colours[1:7:7], p.Foreground) {
		for step := 1; step <= steps; step++ {
			shades = append(shades, blend(rgb(hex), rgb(p.Background), float64(step)/steps))
		}
	}
	return shades
}
