package lang

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A Struct is an immutable record. Unlike starlarkstruct's, it keeps its
// fields in order, and can be printed when it is part of a cycle.
type Struct struct {
	names  []string
	values []starlark.Value
}

// NewStruct makes a struct with a value for each name. It keeps both slices.
func NewStruct(names []string, values []starlark.Value) *Struct { return &Struct{names, values} }

func (s *Struct) Type() string           { return "struct" }
func (s *Struct) Truth() starlark.Bool   { return true }
func (s *Struct) Freeze()                { _ = Freeze(s) }
func (s *Struct) Held() []starlark.Value { return s.values }
func (s *Struct) AttrNames() []string    { return slices.Clone(s.names) }

func (s *Struct) Attr(name string) (starlark.Value, error) {
	if i := slices.Index(s.names, name); i >= 0 {
		return s.values[i], nil
	}
	return nil, nil
}

// Hash ignores the order of fields, as equality does.
func (s *Struct) Hash() (uint32, error) {
	var sum uint32
	for i, name := range s.names {
		hash, err := starlark.Tuple{starlark.String(name), s.values[i]}.Hash()
		if err != nil {
			return 0, err
		}
		sum += hash
	}
	return sum, nil
}

func (s *Struct) CompareSameType(op syntax.Token, y starlark.Value, depth int) (bool, error) {
	return s.compare(op, y.(*Struct), func(a, b starlark.Value) (bool, error) { return starlark.EqualDepth(a, b, depth-1) })
}

func (s *Struct) compare(op syntax.Token, other *Struct, areEqual func(a, b starlark.Value) (bool, error)) (bool, error) {
	if !isEquality(op) {
		return false, fmt.Errorf("struct %s struct not implemented", op)
	}
	equal := len(s.names) == len(other.names)
	for i := 0; equal && i < len(s.names); i++ {
		value, _ := other.Attr(s.names[i])
		if value == nil {
			return op == syntax.NEQ, nil
		}
		var err error
		if equal, err = areEqual(s.values[i], value); err != nil {
			return false, err
		}
	}
	return equal == (op == syntax.EQL), nil
}

func (s *Struct) String() string { return repr(s, nil) }

// repr is a value's String, with "..." for a container that is in path.
func repr(value starlark.Value, path []starlark.Value) string {
	switch value.(type) {
	case *Struct, *starlark.List, *starlark.Dict:
		if slices.Contains(path, value) || len(path) > maxNesting {
			return "..."
		}
		path = append(path, value)
	}
	var parts []string
	join := func(open, close string) string { return open + strings.Join(parts, ", ") + close }
	switch value := value.(type) {
	case *Struct:
		for i, name := range value.names {
			parts = append(parts, name+" = "+repr(value.values[i], path))
		}
		return join("struct(", ")")
	case *starlark.Dict:
		for _, item := range value.Items() {
			parts = append(parts, repr(item[0], path)+": "+repr(item[1], path))
		}
		return join("{", "}")
	case *starlark.List:
		for element := range value.Elements() {
			parts = append(parts, repr(element, path))
		}
		return join("[", "]")
	case starlark.Tuple:
		for _, element := range value {
			parts = append(parts, repr(element, path))
		}
		if len(parts) == 1 {
			return join("(", ",)")
		}
		return join("(", ")")
	}
	return value.String()
}
