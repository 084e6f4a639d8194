// Package chart draws figures, in a terminal and as SVG, PNG or PDF. Each kind
// of figure has a file, with both of its renderings.
package chart

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"commlab/internal/report"
)

// A Figure is something to draw.
type Figure interface {
	// text draws the figure in at most width columns.
	text(style report.Style, width int) []string
	// compose adds the figure to a plot, and gives what its legend must list.
	compose(p *plot.Plot) []legendEntry
}

// A Chart is a figure with a title.
type Chart struct {
	Title string
	Figure
}

// Text draws the chart for a terminal. There is no final newline.
func (c Chart) Text(style report.Style) string {
	const narrowest, onPipe, widest = 40, 80, 110
	lines := c.text(style, min(max(cmp.Or(style.Width, onPipe), narrowest), widest))
	if c.Title != "" {
		lines = append([]string{style.Title(style.Wrap(report.OneLine(c.Title)))}, lines...)
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}

const imageWidth, imageHeight = 7.2 * vg.Inch, 4.2 * vg.Inch

// Image is the contents of a file, in the format that the end of its path names.
func (c Chart) Image(path string) ([]byte, error) {
	var canvas vg.CanvasWriterTo
	switch strings.ToLower(filepath.Ext(path)) {
	case ".svg":
		canvas = vgsvg.New(imageWidth, imageHeight)
	case ".png":
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(imageWidth, imageHeight), vgimg.UseDPI(180))}
	case ".pdf":
		canvas = newPDF()
	default:
		return nil, fmt.Errorf("cannot tell a format from the name %q; end it in .svg, .png or .pdf", path)
	}
	c.draw(draw.New(canvas))
	var image bytes.Buffer
	_, err := canvas.WriteTo(&image)
	return image.Bytes(), err
}

type legendEntry struct {
	name  string
	marks []plot.Thumbnailer
}

func (c Chart) draw(canvas draw.Canvas) {
	const margin = 10
	p := plot.New()
	p.Title.Text, p.Title.Padding, p.Title.TextStyle.Font = report.OneLine(c.Title), 8, sans(12)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.Padding = sans(10), sans(9), 4
		axis.Color, axis.Tick.Color, axis.Tick.Length = ink, ink, 4
	}
	entries := c.compose(p)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Rectangle.Path())
	canvas = draw.Crop(canvas, margin, -margin, margin, -margin)
	if len(entries) > 0 {
		// The legend stands beside the plot, where it hides no data.
		legend := plot.NewLegend()
		legend.Top, legend.Left, legend.Padding, legend.ThumbnailWidth, legend.TextStyle.Font = true, true, 3, 16, sans(9)
		for _, entry := range entries[:min(len(entries), mostNamed)] {
			legend.Add(shorten(entry.name, 32), entry.marks...)
		}
		if len(entries) > mostNamed {
			legend.Add(fmt.Sprintf("and %d more", len(entries)-mostNamed))
		}
		width := legend.Rectangle(canvas).Size().X
		legend.Draw(draw.Crop(canvas, canvas.Size().X-width, 0, 0, -24))
		canvas = draw.Crop(canvas, 0, -width-margin, 0, 0)
	}
	p.Draw(canvas)
}

// mostNamed is how many series a legend names.
const mostNamed = 16

func sans(size font.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func shorten(text string, width int) string { return ansi.Truncate(report.OneLine(text), width, "…") }

var ink = color.Gray{Y: 70}

// seriesColor cycles through Okabe and Ito's colours, which colour-blind readers can tell apart.
func seriesColor(i int) color.RGBA {
	colors := [...]color.RGBA{
		{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
		{213, 94, 0, 255}, {86, 180, 233, 255}, {60, 60, 60, 255},
	}
	return colors[i%len(colors)]
}

// A box is a filled rectangle in data coordinates.
type box struct {
	left, right, bottom, top float64
	color                    color.Color
}

// boxes draws bars, bins and spans.
type boxes []box

func (boxes boxes) Plot(canvas draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&canvas)
	for _, b := range boxes {
		corners := vg.Rectangle{Min: vg.Point{X: x(b.left), Y: y(b.bottom)}, Max: vg.Point{X: x(b.right), Y: y(b.top)}}
		canvas.SetColor(b.color)
		canvas.Fill(corners.Path())
	}
}

// A swatch is a legend's sample of a colour.
type swatch struct{ color.Color }

func (s swatch) Thumbnail(canvas *draw.Canvas) {
	canvas.SetColor(s.Color)
	canvas.Fill(canvas.Rectangle.Path())
}

func swatchEntry(name string, c color.Color) legendEntry {
	return legendEntry{name, []plot.Thumbnailer{swatch{c}}}
}

func newGrid() *plotter.Grid {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 228}, color.Gray{Y: 228}
	return grid
}
