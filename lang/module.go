package lang

import (
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Stock Starlark binds a function to the globals of the chunk that defined it,
// and cannot swap them. So a module keeps its globals in the dictionary of
// predeclared names, which the interpreter consults on every read. Scripts are
// rewritten (see compile.go) to read x as $x, and to assign it as $$.x.
const (
	hidden  = "$" // cannot be typed, so it clashes with no name of the user's
	selfKey = hidden + hidden
)

// A Module is the globals of one file or REPL session.
type Module struct {
	interpreter *Interpreter
	// values holds, under hidden names, the globals and the builtins in use.
	values starlark.StringDict
	// assigned is the set of globals, under the user's names.
	assigned map[string]bool
	// functions describes each def and lambda, by its position.
	functions map[syntax.Position]*functionInfo
	// bareCalls is the set of calls that are whole statements, by their "(".
	bareCalls map[syntax.Position]bool
	// growingLists is likewise the set of calls for which ArgumentOnlyGrows.
	growingLists map[syntax.Position]bool
	// lines is the source of each file so far; the REPL's grows.
	lines map[string][]string
	// embedded is set for a file of the library, whose globals are frozen for good.
	embedded bool
}

// NewModule makes a module without globals.
func (in *Interpreter) NewModule() *Module {
	m := &Module{
		interpreter:  in,
		values:       maps.Clone(in.internals),
		assigned:     map[string]bool{},
		functions:    map[syntax.Position]*functionInfo{},
		bareCalls:    map[syntax.Position]bool{},
		growingLists: map[syntax.Position]bool{},
		lines:        map[string][]string{},
	}
	m.values[selfKey] = globalSetter{module: m}
	return m
}

// Get is the value of a global or a builtin, or nil.
func (m *Module) Get(name string) starlark.Value {
	if m.assigned[name] {
		return m.values[hidden+name]
	}
	return m.interpreter.builtin(name)
}

// Set assigns a global.
func (m *Module) Set(name string, value starlark.Value) {
	m.assigned[name] = true
	m.values[hidden+name] = value
}

// Names lists the globals and the builtins, sorted.
func (m *Module) Names() []string {
	names := slices.Concat(slices.Collect(maps.Keys(m.assigned)), m.interpreter.builtins.Keys(), starlark.Universe.Keys(), LibraryFunctions())
	slices.Sort(names)
	return slices.Compact(names)
}

func (m *Module) globals() starlark.StringDict {
	globals := make(starlark.StringDict, len(m.assigned))
	for name := range m.assigned {
		globals[name] = m.Get(name)
	}
	return globals
}

// globalSetter is the target of a rewritten assignment.
type globalSetter struct {
	internalValue
	module *Module
}

func (globalSetter) AttrNames() []string { return nil }

func (g globalSetter) Attr(name string) (starlark.Value, error) {
	if value := g.module.Get(name); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("%s is not defined yet", name)
}

func (g globalSetter) SetField(name string, value starlark.Value) error {
	g.module.Set(name, value)
	return nil
}

// internalValue makes a Starlark value of a helper that only rewritten code touches.
type internalValue struct{}

func (internalValue) String() string        { return "internal" }
func (internalValue) Type() string          { return "internal" }
func (internalValue) Freeze()               {}
func (internalValue) Truth() starlark.Bool  { return true }
func (internalValue) Hash() (uint32, error) { return 0, nil }
