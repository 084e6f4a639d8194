package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"commlab/internal/hint"
)

// A Unit says what a column's numbers measure, and so how they are printed.
type Unit uint8

const (
	Plain     Unit = iota // text, identifiers such as ranks, and ratios
	Count                 // 12,345
	Seconds               // 12.3 µs
	Bytes                 // 4 KiB
	Rate                  // bytes a second: 1.25 GB/s
	PerSecond             // events a second: 2.5 M/s
	Fraction              // 12.5%
)

var unitNames = []string{"plain", "count", "seconds", "bytes", "rate", "per_second", "fraction"}

func (u Unit) String() string { return unitNames[u] }

// ParseUnit is the inverse of [Unit.String].
func ParseUnit(name string) (Unit, error) {
	return hint.Choose[Unit]("unit", name, unitNames)
}

var unitsByLastWord = map[string]Unit{
	"time": Seconds, "latency": Seconds, "overhead": Seconds, "gap": Seconds, "finish": Seconds,
	"compute": Seconds, "wait": Seconds, "exposed": Seconds, "window": Seconds, "delay": Seconds,
	"size": Bytes, "bytes": Bytes, "segment": Bytes,
	"bandwidth": Rate,
	"messages":  Count, "count": Count, "calls": Count,
	"fraction": Fraction, "share": Fraction, "hidden": Fraction, "efficiency": Fraction, "availability": Fraction,
}

// GuessUnit is the unit of a column that a script made, going by the last word
// of its name: "wait_time" is in seconds, while "time_us" is plain.
func GuessUnit(name string) Unit {
	switch name {
	case "eager_limit", "unexpected_limit":
		return Bytes
	case "match_cost":
		return Seconds
	case "comm_size", "group_size":
		return Plain
	}
	return unitsByLastWord[name[strings.LastIndexAny(name, "_ ")+1:]]
}

// Show is a cell as people read it: scaled, rounded, and with its unit.
func (u Unit) Show(c Cell) string {
	switch {
	case c.kind == KindMissing:
		return "-"
	case c.kind == KindBool && c.Bool():
		return "True"
	case c.kind == KindBool:
		return "False"
	case c.kind == KindText, c.kind == KindInt && u == Plain:
		return c.String()
	}
	return u.Format(c.Float())
}

// A scale is a ladder of units, each step times the one before.
type scale struct {
	first, step float64
	names       []string
}

var scales = map[Unit]scale{
	Seconds:   {1e-12, 1000, []string{"ps", "ns", "µs", "ms", "s"}},
	Bytes:     {1, 1024, []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}},
	Rate:      {1, 1000, []string{"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"}},
	PerSecond: {1, 1000, []string{"/s", "k/s", "M/s", "G/s", "T/s", "P/s"}},
}

// Format is a number as people read it, such as "12.3 µs" or "4 KiB".
func (u Unit) Format(x float64) string { return u.FormatTo(x, 3) }

// FormatTo is Format with so many significant digits; a bare number gets one more.
func (u Unit) FormatTo(x float64, digits int) string {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return strings.ToLower(fmt.Sprint(x))
	case u == Plain:
		return significant(x, digits+1)
	case u == Count:
		return groupThousands(significant(x, digits+1))
	case u == Fraction && math.Abs(x) < 0.01:
		return significant(math.Round(x*math.Pow10(digits+1))/math.Pow10(digits-1), digits) + "%"
	case u == Fraction:
		return significant(100*x, digits) + "%"
	case u == Seconds && x == 0:
		return "0 s"
	}
	s := scales[u]
	x /= s.first
	rung := 0
	for ; rung < len(s.names)-1 && math.Abs(x) >= s.step-0.5; rung++ {
		x /= s.step
	}
	return significant(x, digits) + " " + s.names[rung]
}

// Quantity is a count with a regular noun: "1 rank", "2,048 ranks".
func Quantity[N ~int | ~int64](n N, noun string) string {
	return Count.Format(float64(n)) + " " + hint.Plural(n, noun)
}

// significant rounds x to so many digits, but never left of the point.
func significant(x float64, digits int) string {
	size := math.Abs(x)
	if x == 0 {
		return "0"
	}
	if size >= math.Pow10(digits-1) && size < 1e15 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}

func groupThousands(number string) string {
	if strings.ContainsAny(number, ".e") {
		return number
	}
	for i := len(number) - 3; i > 0 && number[i-1] != '-'; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}
