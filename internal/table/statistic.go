package table

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"commlab/internal/hint"
)

// A Statistic reduces a group's cells to one. It passes over missing cells and NaN.
type Statistic struct {
	Name         string
	needsNumbers bool
	of           func(cells []Cell) Cell // given at least one
}

var first = Statistic{"first", false, func(cells []Cell) Cell { return cells[0] }}

var statistics = []Statistic{
	{"count", false, func(cells []Cell) Cell { return Int(len(cells)) }},
	{"sum", true, sum},
	{"mean", true, func(cells []Cell) Cell { return Float(mean(cells)) }},
	{"std", true, deviation},
	{"ci95", true, confidence},
	{"min", false, func(cells []Cell) Cell { return slices.MinFunc(cells, Compare) }},
	{"median", true, quantile(0.5)},
	{"p95", true, quantile(0.95)},
	{"p99", true, quantile(0.99)},
	{"max", false, func(cells []Cell) Cell { return slices.MaxFunc(cells, Compare) }},
	first,
	{"last", false, func(cells []Cell) Cell { return cells[len(cells)-1] }},
}

// FindStatistic looks a statistic up by name.
func FindStatistic(name string) (*Statistic, error) {
	var names []string
	for i := range statistics {
		if statistics[i].Name == name {
			return &statistics[i], nil
		}
		names = append(names, statistics[i].Name)
	}
	return nil, hint.Unknown("statistic", name, names)
}

// Over makes a column of the statistic of c over each group of rows.
func (s *Statistic) Over(name string, c *Column, groups [][]int) (*Column, error) {
	result, empty := Col(name, c.Unit), Missing
	if s.Name == "count" {
		result.Unit, empty = Count, Int(0)
	}
	var cells []Cell
	for _, rows := range groups {
		cells = cells[:0]
		for _, row := range rows {
			if cell := c.At(row); s.needsNumbers && cell != Missing && !cell.IsNumber() {
				return nil, fmt.Errorf("cannot take the %s of column %q, which holds %q", s.Name, c.Name, cell)
			} else if cell.hasValue() {
				cells = append(cells, cell)
			}
		}
		if len(cells) == 0 {
			result.Append(empty)
		} else {
			result.Append(s.of(cells))
		}
	}
	return result, nil
}

// sum is a whole number if the cells are, unless it is too large for one.
func sum(cells []Cell) Cell {
	whole, total, isWhole := int64(0), 0.0, true
	for _, cell := range cells {
		whole, total = whole+cell.Int(), total+cell.Float()
		isWhole = isWhole && cell.kind == KindInt
	}
	if isWhole && math.Abs(total) < 1<<62 {
		return Int(whole)
	}
	return Float(total)
}

func mean(cells []Cell) float64 { return sum(cells).Float() / float64(len(cells)) }

// deviation is the sample standard deviation.
func deviation(cells []Cell) Cell {
	if len(cells) < 2 {
		return Missing
	}
	centre, squares := mean(cells), 0.0
	for _, cell := range cells {
		squares += (cell.Float() - centre) * (cell.Float() - centre)
	}
	return Float(math.Sqrt(squares / float64(len(cells)-1)))
}

func confidence(cells []Cell) Cell {
	if len(cells) < 2 {
		return Missing
	}
	return Float(Margin95(deviation(cells).Float(), len(cells)))
}

// Margin95 is half the width of a mean's 95% confidence interval, by Student's t, for a sample of two or more.
func Margin95(deviation float64, count int) float64 {
	n := float64(count)
	return distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
}

// quantile interpolates between neighbours, as numpy and R do by default.
func quantile(q float64) func([]Cell) Cell {
	return func(cells []Cell) Cell {
		slices.SortFunc(cells, Compare)
		whole, part := math.Modf(q * float64(len(cells)-1))
		below, above := cells[int(whole)].Float(), cells[min(int(whole)+1, len(cells)-1)].Float()
		if part == 0 || below == above {
			return Float(below) // no arithmetic, which would make NaN of an infinity
		}
		if math.IsInf(below, -1) {
			return Float(below + above)
		}
		return Float(below + part*(above-below))
	}
}

// Summary makes a table of t's numeric columns, with a row for each statistic.
func (t *Table) Summary() *Table {
	names := []string{"min", "median", "mean", "p95", "max", "std", "sum"}
	summary := New(Generate("statistic", Plain, len(names), func(i int) Cell { return Text(names[i]) }))
	for _, c := range t.Columns {
		if !c.IsNumeric() || c.Name == "statistic" {
			continue
		}
		var cells []Cell
		for row := range c.Len() {
			if c.At(row).hasValue() {
				cells = append(cells, c.At(row))
			}
		}
		summary.Columns = append(summary.Columns, Generate(c.Name, c.Unit, len(names), func(i int) Cell {
			if len(cells) == 0 {
				return Missing
			}
			statistic, _ := FindStatistic(names[i])
			return statistic.of(cells)
		}))
	}
	return summary
}
