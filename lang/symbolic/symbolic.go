// Package symbolic notes what a script does with one integer, so that one run of the script can
// stand for its runs with other integers.
//
// The script is given an [Int] in place of the integer. Arithmetic on it gives further Ints, and a
// comparison gives a plain truth value. The [Trace] keeps each of these steps. For another input
// whose comparisons all come out the same, the script would take the same path, and
// [Trace.Evaluate] gives what its Ints would be.
//
// Starlark's builtins know no Int. They refuse one, or they ask for its type, text or hash, which
// spoils the trace. So does arithmetic with anything but an integer.
//
// Only the root package, commlab, is a supported Go API.
package symbolic

import (
	"errors"
	"math"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A Trace is the arithmetic that a script has done on its input, and the comparisons that held.
type Trace struct {
	steps []step
	ints  map[step]*Int // the result of each step, so that a loop does not lengthen the trace

	spoiled bool
	// typeQueries counts the calls of Int.Type that no comparison explains. After one, Starlark
	// may have gone on with a wrong answer, as it does for x == 1.0.
	typeQueries int
}

// A step applies an operator to the results of the steps x and y.
type step struct {
	op   syntax.Token
	x, y int32
}

// These are steps too.
const (
	input    = syntax.IDENT
	constant = syntax.INT // x
)

// mostSteps keeps evaluating a trace much cheaper than running its script.
const mostSteps = 4096

// New begins a trace, and gives the Int that stands for its input.
func New(value int32) (*Trace, *Int) {
	t := &Trace{ints: map[step]*Int{}}
	return t, t.add(step{op: input}, value)
}

// Valid reports whether the trace holds all that the script has learnt of its input.
func (t *Trace) Valid() bool { return !t.spoiled && t.typeQueries == 0 }

// Evaluate gives the values of the Ints for another input, by their [Int.Index], unless the script
// would take another path. It reuses the memory of scratch.
func (t *Trace) Evaluate(value int32, scratch []int32) (values []int32, ok bool) {
	values = slices.Grow(scratch[:0], len(t.steps))[:len(t.steps)]
	for i, s := range t.steps {
		switch s.op {
		case input:
			values[i] = value
		case constant:
			values[i] = s.x
		default:
			if values[i], ok = apply(s.op, values[s.x], values[s.y]); !ok {
				return values, false
			}
		}
	}
	return values, true
}

func (t *Trace) add(s step, value int32) *Int {
	n := t.ints[s]
	if n == nil {
		n = &Int{t, int32(len(t.steps)), value}
		if t.spoiled = t.spoiled || len(t.steps) == mostSteps; !t.spoiled {
			t.steps, t.ints[s] = append(t.steps, s), n
		}
	}
	return n
}

// operand is an Int for a script's value, or nil if that is no small integer.
func (t *Trace) operand(value starlark.Value) *Int {
	switch value := value.(type) {
	case *Int:
		return value
	case starlark.Int:
		if n, err := starlark.AsInt32(value); err == nil {
			return t.add(step{op: constant, x: int32(n)}, int32(n))
		}
	}
	return nil
}

// apply works as Starlark does. It reports false for a comparison that does not hold, for an
// error, and for a result that does not fit.
func apply(op syntax.Token, left, right int32) (_ int32, ok bool) {
	x, y, z := int64(left), int64(right), int64(0)
	switch op {
	case syntax.EQL:
		return 0, x == y
	case syntax.NEQ:
		return 0, x != y
	case syntax.LT:
		return 0, x < y
	case syntax.LE:
		return 0, x <= y
	case syntax.GT:
		return 0, x > y
	case syntax.GE:
		return 0, x >= y
	case syntax.PLUS:
		z = x + y
	case syntax.MINUS:
		z = x - y
	case syntax.STAR:
		z = x * y
	case syntax.AMP:
		z = x & y
	case syntax.PIPE:
		z = x | y
	case syntax.CIRCUMFLEX:
		z = x ^ y
	case syntax.SLASHSLASH, syntax.PERCENT:
		if y == 0 {
			return 0, false
		}
		if z = x / y; z*y != x && (x < 0) != (y < 0) {
			z-- // Starlark rounds down
		}
		if op == syntax.PERCENT {
			z = x - z*y
		}
	case syntax.LTLT, syntax.GTGT:
		if y < 0 || y > 31 {
			return 0, false
		}
		if z = x >> y; op == syntax.LTLT {
			z = x << y
		}
	default:
		return 0, false
	}
	return int32(z), math.MinInt32 <= z && z <= math.MaxInt32
}

// An Int is an integer that depends on a trace's input.
type Int struct {
	trace        *Trace
	index, value int32
}

// Index is the Int's place among the values that [Trace.Evaluate] gives.
func (n *Int) Index() int { return int(n.index) }

var errUntraceable = errors.New("this operation cannot be traced")

func (n *Int) spoil() error {
	n.trace.spoiled = true
	return errUntraceable
}

func (n *Int) Freeze()               {}
func (n *Int) String() string        { return n.spoil().Error() }
func (n *Int) Hash() (uint32, error) { return 0, n.spoil() }

// State implements fold.Stateful.
func (n *Int) State() (int, bool) { return 0, true }

// Type is that of a plain integer, or Starlark would not let the two be compared.
func (n *Int) Type() string {
	n.trace.typeQueries++
	return "int"
}

func (n *Int) Truth() starlark.Bool {
	return starlark.Bool(n.compare(syntax.NEQ, n.trace.operand(starlark.MakeInt(0))))
}

// CompareSameType needs the Int to be on the left. With a plain integer there, Starlark panics.
func (n *Int) CompareSameType(op syntax.Token, value starlark.Value, _ int) (bool, error) {
	if _, isPlain := value.(starlark.Int); isPlain {
		n.trace.typeQueries--
	}
	other := n.trace.operand(value)
	if other == nil || !n.trace.Valid() {
		return false, n.spoil()
	}
	return n.compare(op, other), nil
}

var opposite = map[syntax.Token]syntax.Token{
	syntax.EQL: syntax.NEQ, syntax.LT: syntax.GE, syntax.GT: syntax.LE,
	syntax.NEQ: syntax.EQL, syntax.GE: syntax.LT, syntax.LE: syntax.GT,
}

func (n *Int) compare(op syntax.Token, other *Int) (holds bool) {
	if _, holds = apply(op, n.value, other.value); !holds {
		op = opposite[op]
	}
	n.trace.add(step{op, n.index, other.index}, 0)
	return holds
}

func (n *Int) Binary(op syntax.Token, value starlark.Value, side starlark.Side) (starlark.Value, error) {
	x, y := n, n.trace.operand(value)
	if y == nil {
		return nil, nil // the other operand may know how, as the guard of x *= 2 does
	}
	if side == starlark.Right {
		x, y = y, x
	}
	z, ok := apply(op, x.value, y.value)
	if !ok || !n.trace.Valid() {
		return nil, n.spoil()
	}
	return n.trace.add(step{op, x.index, y.index}, z), nil
}

func (n *Int) Unary(op syntax.Token) (starlark.Value, error) {
	if op == syntax.TILDE {
		return n.Binary(syntax.CIRCUMFLEX, starlark.MakeInt(-1), starlark.Left)
	}
	return n.Binary(op, starlark.MakeInt(0), starlark.Right)
}
