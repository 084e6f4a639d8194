package chart

import (
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"

	"commlab/internal/report"
)

// Regions is a grid whose cells each belong to a class, such as a decision map.
// A class has a letter as well as a colour, since there may be many.
type Regions struct {
	RowLabel, ColumnLabel string
	Rows, Columns         []string // the first row is drawn lowest
	Classes               []string
	Cells                 [][]int // by row and column: an index into Classes
}

func letter(class int) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return string(letters[class%len(letters)])
}

// tint is a series' colour, made pale enough to write on, and paler each time the colours repeat.
func tint(class int) color.RGBA {
	c, white := seriesColor(class), 0.35
	for earlier := range class {
		if seriesColor(earlier) == c {
			white += (1 - white) * 0.55
		}
	}
	mix := func(channel uint8) uint8 { return uint8(float64(channel) + white*float64(255-channel)) }
	return color.RGBA{mix(c.R), mix(c.G), mix(c.B), 255}
}

func (r Regions) compose(p *plot.Plot) []legendEntry {
	const mostTicks, mostLettered = 8, 32
	var cells boxes
	var letters plotter.Labels
	style := text.Style{Color: color.Black, Font: sans(8), XAlign: text.XCenter, YAlign: text.YCenter, Handler: p.TextHandler}
	for row, classes := range r.Cells {
		for column, class := range classes {
			x, y := float64(column), float64(row)
			cells = append(cells, box{x - 0.48, x + 0.48, y - 0.48, y + 0.48, tint(class)})
			letters.XYs, letters.Labels = append(letters.XYs, plotter.XY{X: x, Y: y}), append(letters.Labels, letter(class))
			letters.TextStyle = append(letters.TextStyle, style)
		}
	}
	if p.Add(cells); max(len(r.Rows), len(r.Columns)) <= mostLettered {
		p.Add(&letters)
	}
	name := func(axis *plot.Axis, label string, names []string, most int) {
		var ticks plot.ConstantTicks
		for i := 0; i < len(names); i += (len(names) + most - 1) / most {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: names[i]})
		}
		axis.Label.Text, axis.Tick.Marker, axis.Min, axis.Max = label, ticks, -0.5, float64(len(names))-0.5
	}
	name(&p.X, r.ColumnLabel, r.Columns, mostTicks)
	name(&p.Y, r.RowLabel, r.Rows, 2*mostTicks)

	var legend []legendEntry
	for class, name := range r.Classes {
		legend = append(legend, swatchEntry(letter(class)+"  "+name, tint(class)))
	}
	return legend
}

func (r Regions) text(style report.Style, width int) []string {
	margin := max(report.Width(r.RowLabel), widest(r.Rows))
	pitch := min(max((width-margin-10)/len(r.Columns), 1), 4)
	lines := []string{style.Dim(report.PadLeft(r.RowLabel, margin))}
	for row, classes := range slices.Backward(r.Cells) {
		line := report.PadLeft(r.Rows[row], margin) + style.Dim(" │") + " "
		for _, class := range classes {
			line += style.Series(class, letter(class)) + strings.Repeat(" ", pitch-1)
		}
		lines = append(lines, line)
	}
	rule, names := []rune(strings.Repeat("─", pitch*(len(r.Columns)-1)+1)), ""
	for column, name := range r.Columns {
		if at := pitch * column; column == 0 || at >= report.Width(names)+2 {
			rule[at], names = '┬', report.PadRight(names, at)+name
		}
	}
	indent := strings.Repeat(" ", margin)
	lines = append(lines, indent+style.Dim(" └─"+string(rule)+" "+r.ColumnLabel), indent+"   "+names)

	legend := make([]string, len(r.Classes))
	for class, name := range r.Classes {
		legend[class] = style.Series(class, letter(class)) + " " + report.OneLine(name)
	}
	return append(lines, legendLines(legend, width)...)
}
