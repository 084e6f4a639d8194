package symbolic

import (
	"fmt"
	"testing"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
	"pgregory.net/rapid"

	_ "commlab/internal/seeded"
)

func evaluate(expression string, x starlark.Value) (value starlark.Value, ok bool) {
	defer func() { _ = recover() }()
	value, err := starlark.EvalOptions(&syntax.FileOptions{Set: true}, new(starlark.Thread), "test", expression, starlark.StringDict{"x": x})
	return value, err == nil
}

// standsFor gives what a run with one input says of that with another, or nil if it says nothing.
func standsFor(expression string, traced, other int32) starlark.Value {
	trace, x := New(traced)
	value, ok := evaluate(expression, x)
	if !ok || !trace.Valid() {
		return nil
	}
	values, ok := trace.Evaluate(other, nil)
	if !ok {
		return nil
	}
	if n, isTraced := value.(*Int); isTraced {
		return starlark.MakeInt(int(values[n.Index()]))
	}
	return value
}

var forms = []string{
	"%s + %s", "%s - %s", "%s * %s", "%s // %s", "%s %% %s", "%s & %s", "%s | %s", "%s ^ %s", "%s << (%s & 63)", "%s >> %s", "%s / %s",
	"-%s + ~%s", "+%s or %s", "max(%s, %s)", "sorted([%s, %s])[0]", "int(%s) + abs(%s)", "len(str(%s) + repr([%s]))", "[%s, 1][%s]",
	"int(%s == %s)", "int(%s != %s)", "int(%s < %s)", "int(%s <= %s)", "int(%s > %s)", "int(%s >= %s)", "int(not %s) - %s",
	"int(%s in [%s, 2.0])", "int(%s in {1: %s})", "int(%s in set([%s]))", "int(%s in range(%s))", "len(type(%s) * (%s & 3))",
}

func drawExpression(t *rapid.T, depth int) string {
	if depth == 0 || rapid.IntRange(0, 4).Draw(t, "ends") == 0 {
		return rapid.SampledFrom([]string{"x", "x", "x", "x", "0", "1", "2", "3", "(-3)", "1.0", "None", "2147483647", "4294967296"}).Draw(t, "leaf")
	}
	return "(" + fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), drawExpression(t, depth-1), drawExpression(t, depth-1)) + ")"
}

func TestATraceSaysOnlyWhatStarlarkWould(t *testing.T) {
	check := func(t rapid.TB, expression string) {
		for traced := int32(-4); traced <= 4; traced += 2 {
			for other := int32(-3); other <= 3; other++ {
				if got := standsFor(expression, traced, other); got != nil {
					if want, ok := evaluate(expression, starlark.MakeInt(int(other))); !ok || got.String() != want.String() {
						t.Fatalf("%s, traced at %d, gave %v for %d; want %v", expression, traced, got, other, want)
					}
				}
			}
		}
	}
	for _, form := range forms {
		for _, operand := range []string{"x", "2", "(-2)", "1.0"} {
			check(t, fmt.Sprintf(form, "x", operand))
			check(t, fmt.Sprintf(form, operand, "x"))
		}
	}
	rapid.Check(t, func(t *rapid.T) { check(t, drawExpression(t, 3)) })
}

func TestATraceStandsForInputsThatTakeItsPath(t *testing.T) {
	const expression = "(x - 1) % 8 if x % 4 != 3 and x < 100 else -2"
	for other, want := range map[int32]string{0: "7", 6: "5", 7: "<nil>", 100: "<nil>"} {
		if got := fmt.Sprint(standsFor(expression, 1, other)); got != want {
			t.Errorf("for %d: got %s, want %s", other, got, want)
		}
	}
}
