// Package bind is how a builtin is declared, and how its arguments become Go values.
//
// A file declares its builtins in an init function, with [Function], [Constant] or a [Class].
// A declaration is the one source of a builtin's argument list, its help, its completion and
// its entry in docs/reference, where entries stand in the order of their declarations. The
// builtin's body gets a [Call], and reads its arguments with [Call.Unpack].
//
// Only the root package, commlab, is a supported Go API.
package bind

import (
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"commlab/lang/fold"
)

// A Page is a page of the reference, docs/reference/NAME.md.
type Page struct {
	Name, Title string
	Intro       string // Markdown
}

// A Doc describes a function, method, attribute or constant.
type Doc struct {
	// Signature is as in Python: `run(app, machine, *, seed=1)`, or a bare name.
	Signature string
	// Help is Markdown, and gives units. Its first sentence stands alone in lists.
	Help string
	// Example is a whole script, which a test runs in an empty directory.
	Example string
}

// An Entry is a declaration, as help and the reference see it.
type Entry struct {
	Doc
	Page  *Page
	Owner string // the class of a method or attribute
	*Parameters
}

var (
	Entries     []*Entry                // every declaration, in order
	Predeclared = starlark.StringDict{} // the global functions and constants
)

func addEntry(page *Page, owner string, d Doc) *Entry {
	e := &Entry{d, page, owner, ParseSignature(d.Signature)}
	Entries = append(Entries, e)
	return e
}

// Function declares a global function. Starlark puts its name before its errors.
func Function(page *Page, d Doc, body func(Call) (starlark.Value, error)) {
	FoldingFunction(page, d, func(c Call) (starlark.Value, error) {
		fold.Vary(c.Thread)
		return body(c)
	})
}

// FoldingFunction declares a function that always gives the same result for the same arguments, so
// that a rank's loop that calls it can still be folded, and its script shared with other ranks; see
// comm/loop_folding.go and comm/sharing.go.
func FoldingFunction(page *Page, d Doc, body func(Call) (starlark.Value, error)) {
	e := addEntry(page, "", d)
	predeclare(e.Name, NewBuiltin(e.Parameters, body))
}

// NewBuiltin makes a function without declaring it, as for a member of a module.
func NewBuiltin(p *Parameters, body func(Call) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(p.Name,
		func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			return body(Call{thread, args, kwargs, p})
		})
}

// Constant adds a predeclared constant, which must be immutable.
func Constant(page *Page, d Doc, value starlark.Value) {
	predeclare(addEntry(page, "", d).Name, value)
}

// Topic adds help on something that is not a value, such as a machine
// parameter: help("NAME") finds it.
func Topic(page *Page, d Doc) { addEntry(page, "", d) }

func predeclare(name string, value starlark.Value) {
	if Predeclared.Has(name) {
		panic("builtins: " + name + " is declared twice")
	}
	Predeclared[name] = value
}

// A Class holds the methods and attributes of the Starlark type T, whose Attr and AttrNames call those
// of the Class.
type Class[T starlark.Value] struct {
	name    string // as T's Type gives it
	page    *Page
	members map[string]member[T]
	folds   bool // see Folding
}

// A member has one of its fields set.
type member[T starlark.Value] struct {
	method *starlark.Builtin
	get    func(T) (starlark.Value, error)
}

// NewClass makes a class whose members are documented on the given page.
func NewClass[T starlark.Value](page *Page, name string) *Class[T] {
	return &Class[T]{name: name, page: page, members: map[string]member[T]{}}
}

// In gives the same class, for declaring members that belong on another page.
func (c *Class[T]) In(page *Page) *Class[T] { return &Class[T]{c.name, page, c.members, c.folds} }

// Folding gives the same class, for declaring members that a folded loop may use: see comm/loop_folding.go.
func (c *Class[T]) Folding() *Class[T] { return &Class[T]{c.name, c.page, c.members, true} }

func (c *Class[T]) Method(d Doc, body func(T, Call) (starlark.Value, error)) {
	e := addEntry(c.page, c.name, d)
	c.members[e.Name] = member[T]{method: starlark.NewBuiltin(e.Name,
		func(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			if !c.folds {
				fold.Vary(thread)
			}
			return body(b.Receiver().(T), Call{thread, args, kwargs, e.Parameters})
		})}
}

func (c *Class[T]) Attribute(d Doc, get func(T) (starlark.Value, error)) {
	c.members[addEntry(c.page, c.name, d).Name] = member[T]{get: func(receiver T) (starlark.Value, error) {
		if owned, ok := starlark.Value(receiver).(rankState); ok && !c.folds {
			owned.Vary()
		}
		return get(receiver)
	}}
}

// Attr gives nil for an unknown name, for which Starlark suggests the nearest.
func (c *Class[T]) Attr(receiver T, name string) (starlark.Value, error) {
	switch m := c.members[name]; {
	case m.method != nil:
		return m.method.BindReceiver(receiver), nil
	case m.get != nil:
		return m.get(receiver)
	}
	return nil, nil
}

func (c *Class[T]) AttrNames() []string { return slices.Sorted(maps.Keys(c.members)) }

func (e *Entry) FullName() string { return strings.TrimPrefix(e.Owner+"."+e.Name, ".") }

func (e *Entry) FullSignature() string { return strings.TrimPrefix(e.Owner+"."+e.Signature, ".") }
