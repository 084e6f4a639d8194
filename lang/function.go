package lang

import (
	"path"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

type functionInfo struct {
	reads  []string // the globals that it, or a function within it, uses
	source string
}

func moduleOf(fn *starlark.Function) *Module {
	return fn.Module().Predeclared()[selfKey].(globalSetter).module
}

// ResultUnused reports whether the call of the running builtin is a whole
// statement, so that its result is dropped.
func ResultUnused(thread *starlark.Thread) bool {
	module, at := callOf(thread)
	return module != nil && module.bareCalls[at]
}

// callOf is where the running builtin was called. The module is nil if another builtin called it.
func callOf(thread *starlark.Thread) (_ *Module, at syntax.Position) {
	if thread.CallStackDepth() < 2 {
		return nil, at
	}
	caller := thread.DebugFrame(1)
	if fn, ok := caller.Callable().(*starlark.Function); ok {
		return moduleOf(fn), caller.Position()
	}
	return nil, at
}

// Source is the text of a function's definition.
func Source(fn *starlark.Function) string { return moduleOf(fn).functions[fn.Position()].source }

// Signature is a function's name and parameters, with defaults as they were written.
func Signature(fn *starlark.Function) string {
	head := strings.TrimPrefix(strings.TrimSpace(Source(fn)), "def ")
	if !strings.HasPrefix(head, fn.Name()+"(") {
		return fn.Name() + "(...)"
	}
	head, _, _ = strings.Cut(head, "):")
	head = strings.Join(strings.Fields(head), " ")
	return strings.NewReplacer(" = ", "=", "( ", "(").Replace(strings.TrimSuffix(head, ",")) + ")"
}

// Label is a short name for a function. One that a library function made, such
// as a skeleton's app, goes by its maker's name: "apps.s3d".
func Label(fn *starlark.Function) string {
	if file := fn.Position().Filename(); moduleOf(fn).embedded && !strings.HasPrefix(path.Base(file), "_") {
		return strings.ReplaceAll(strings.TrimSuffix(file, extension), "/", ".")
	}
	return fn.Name()
}

// excerpt is the whole lines of source that a node spans.
func excerpt(lines []string, node syntax.Node) string {
	start, end := node.Span()
	return strings.Join(lines[start.Line-1:min(int(end.Line), len(lines))], "\n")
}
