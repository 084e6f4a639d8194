package lang

import (
	"context"
	"strings"

	"go.starlark.net/starlark"
)

// methodChecks are for the methods of strings, lists, dicts and sets, by name.
var methodChecks = map[string]check{
	"join": joins, "replace": replaces, "split": splits, "rsplit": splits, "splitlines": splitsLines,
	"format": func(r *request) error { return newRuler(r.Env).fields(textOf(r.receiver), r.args, r.kwargs) },
	"extend": func(r *request) error { return r.checkAppended(r.argument(0, "")) },
	"index":  finds, "remove": finds, "get": finds, "pop": finds, "setdefault": finds, "add": finds, "discard": finds,
	"update": updates, "union": hashesElements, "difference": hashesElements, "symmetric_difference": hashesElements,
	"intersection": hashesElements, "issubset": hashesElements, "issuperset": hashesElements,
}

// A receiver has checked stand-ins for its value's methods.
type receiver struct{ starlark.HasAttrs }

func withCheckedMethods(value starlark.Value) starlark.Value {
	switch value.(type) {
	case starlark.String, *starlark.List, *starlark.Dict, *starlark.Set:
		return receiver{value.(starlark.HasAttrs)}
	}
	return value
}

func (r receiver) Attr(name string) (starlark.Value, error) {
	method, err := r.HasAttrs.Attr(name)
	if method == nil || methodChecks[name] == nil {
		return method, err
	}
	return starlark.NewBuiltin(name, callMethod).BindReceiver(r.HasAttrs), nil
}

// callMethod looks the method up again, as [Isolate] may have bound the stand-in to a copy.
func callMethod(thread *starlark.Thread, standIn *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	method, _ := standIn.Receiver().(starlark.HasAttrs).Attr(standIn.Name())
	return callChecked(thread, method.(*starlark.Builtin), args, kwargs, methodChecks[standIn.Name()])
}

func joins(r *request) error {
	parts, ok := r.argument(0, "").(starlark.Iterable)
	if !ok {
		return nil
	}
	separator := float64(len(textOf(r.receiver)))
	bytes, m := -separator, meter{env: r.Env}
	for part := range starlark.Elements(parts) {
		text, isText := part.(starlark.String)
		if !isText {
			break
		}
		if err := m.tick(1); err != nil {
			return err
		}
		bytes += separator + float64(len(text))
	}
	return r.CheckSize(bytes)
}

func replaces(r *request) error {
	text, old, replacement := textOf(r.receiver), textOf(r.argument(0, "")), textOf(r.argument(1, ""))
	if len(replacement) <= len(old) {
		return nil
	}
	count := r.atMost(2, strings.Count(text, old))
	return r.CheckSize(float64(len(text)) + float64(count)*float64(len(replacement)-len(old)))
}

// atMost lowers count to an optional argument, which is no bound if it is negative.
func (r *request) atMost(position, count int) int {
	if bound, ok := r.intArgument(position); ok && bound >= 0 {
		return min(bound, count)
	}
	return count
}

// bytesPerPiece is an element and the string's header.
const bytesPerPiece = 2 * bytesPerElement

func splits(r *request) error {
	text, separator, pieces := textOf(r.receiver), textOf(r.argument(0, "")), 0
	if separator != "" {
		pieces = strings.Count(text, separator) + 1
	} else {
		for range strings.FieldsSeq(text) {
			pieces++
		}
	}
	// Starlark makes room for maxsplit pieces, however few there are.
	if maxsplit, _ := r.intArgument(1); maxsplit > pieces {
		r.replace(1, starlark.MakeInt(pieces))
	}
	return r.CheckSize(bytesPerPiece * float64(r.atMost(1, pieces)))
}

func splitsLines(r *request) error {
	return r.CheckSize(bytesPerPiece * float64(strings.Count(textOf(r.receiver), "\n")))
}

// finds is for methods that look a value up. In a list it rehearses the search
// where that can be stopped; Starlark's own then takes no longer.
func finds(r *request) error {
	wanted := r.argument(0, "")
	list, isList := r.receiver.(*starlark.List)
	if !isList || !isCostly(wanted) {
		return r.checkKey(wanted)
	}
	bound := func(position, fallback int) int {
		i, ok := r.intArgument(position)
		if !ok {
			return fallback
		} else if i < 0 {
			i += list.Len()
		}
		return min(max(i, 0), list.Len())
	}
	_, _ = r.search(list, bound(1, 0), bound(2, list.Len()), wanted)
	return context.Cause(r.Context)
}

func updates(r *request) error {
	if _, isDict := r.receiver.(*starlark.Dict); isDict {
		return hashesKeys(r)
	}
	return hashesElements(r)
}
