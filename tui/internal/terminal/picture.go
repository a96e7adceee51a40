package terminal

import (
	"image"
	"image/color"
	"image/draw"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/gofont/gomonobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// A cell's size in pixels, which is that of Go Mono at 20 pixels.
const (
	fontSize   = 20
	cellWidth  = 12
	cellHeight = 26
	baseline   = 20
	margin     = 16
)

// Palette is a terminal's colour scheme, as 0xRRGGBB.
type Palette struct {
	Background, Foreground uint32
	Colours                [8]uint32
}

// Two common kinds of scheme.
var (
	Dark  = Palette{0x14161b, 0xdfe2e8, [8]uint32{0x14161b, 0xff6b6b, 0x6fd08c, 0xe8c468, 0x6ea8fe, 0xd896f0, 0x5cccdc, 0xdfe2e8}}
	Light = Palette{0xffffff, 0x1f2328, [8]uint32{0x1f2328, 0xc91b1b, 0x13802f, 0xb8a000, 0x0a50c8, 0xa428b0, 0x0a8394, 0xd0d0d0}}
)

func rgb(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

func (p Palette) resolve(c color.Color, otherwise uint32) color.RGBA {
	switch c := c.(type) {
	case nil:
		return rgb(otherwise)
	case ansi.BasicColor:
		return rgb(p.Colours[c%8])
	default:
		return color.RGBAModel.Convert(c).(color.RGBA)
	}
}

func (p Palette) inks(style uv.Style) (ink, paper color.RGBA) {
	ink, paper = p.resolve(style.Fg, p.Foreground), p.resolve(style.Bg, p.Background)
	if style.Attrs&uv.AttrFaint != 0 {
		ink = blend(ink, paper, 0.58)
	}
	if style.Attrs&uv.AttrReverse != 0 {
		return paper, ink
	}
	return ink, paper
}

func blend(ink, paper color.RGBA, share float64) color.RGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a)*share + float64(b)*(1-share)) }
	return color.RGBA{mix(ink.R, paper.R), mix(ink.G, paper.G), mix(ink.B, paper.B), 0xff}
}

func loadFace(ttf []byte) (font.Face, error) {
	parsed, err := opentype.Parse(ttf)
	if err != nil {
		return nil, err
	}
	return opentype.NewFace(parsed, &opentype.FaceOptions{Size: fontSize, DPI: 72, Hinting: font.HintingFull})
}

// snapshot is the screen's cells, row by row.
type snapshot [][]uv.Cell

func (t *Terminal) snapshot() snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	cells := make(snapshot, t.emulator.Height())
	for y := range cells {
		cells[y] = make([]uv.Cell, t.emulator.Width())
		for x := range cells[y] {
			if cell := t.emulator.CellAt(x, y); cell != nil {
				cells[y][x] = *cell
			}
		}
	}
	return cells
}

// Picture draws the screen as it is now.
func (t *Terminal) Picture(p Palette) (image.Image, error) { return t.snapshot().draw(p) }

func (s snapshot) draw(p Palette) (*image.RGBA, error) {
	regular, err := loadFace(gomono.TTF)
	if err != nil {
		return nil, err
	}
	bold, err := loadFace(gomonobold.TTF)
	if err != nil {
		return nil, err
	}
	columns, rows := len(s[0]), len(s)
	canvas := image.NewRGBA(image.Rect(0, 0, columns*cellWidth+2*margin, rows*cellHeight+2*margin))
	fill(canvas, canvas.Bounds(), rgb(p.Background))
	for y := range rows {
		for x := range columns {
			cell := s[y][x]
			if cell.Content == "" {
				continue
			}
			box := image.Rect(0, 0, cellWidth*max(cell.Width, 1), cellHeight).Add(image.Pt(margin+x*cellWidth, margin+y*cellHeight))
			ink, paper := p.inks(cell.Style)
			fill(canvas, box, paper)
			if drawShape(canvas, box, cell.Content, ink, paper) {
				continue
			}
			pen := font.Drawer{Dst: canvas, Src: image.NewUniform(ink), Face: regular, Dot: fixed.P(box.Min.X, box.Min.Y+baseline)}
			if cell.Style.Attrs&uv.AttrBold != 0 {
				pen.Face = bold
			}
			pen.DrawString(cell.Content)
		}
	}
	return canvas, nil
}

func fill(canvas *image.RGBA, box image.Rectangle, c color.RGBA) {
	draw.Draw(canvas, box, image.NewUniform(c), image.Point{}, draw.Src)
}
