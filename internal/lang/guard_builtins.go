package lang

import (
	"cmp"
	"context"
	"math"
	"slices"

	"go.starlark.net/starlark"
)

// A request is a call of one of Starlark's builtins that is about to be made.
type request struct {
	*Env
	thread   *starlark.Thread
	receiver starlark.Value
	args     starlark.Tuple
	kwargs   []starlark.Tuple
	cutShort error // why an argument ended early; see watch
}

// A check looks at a request, and may replace its arguments. It leaves wrong
// ones for the builtin to report.
type check func(*request) error

// guardedUniverse has stand-ins for Starlark's builtins that expand, scan, hash, compare or print.
func guardedUniverse() starlark.StringDict {
	builtins := starlark.StringDict{"range": lenientRange(), "getattr": guardedGetattr()}
	for name, checks := range map[string][]check{
		"list": {expands(16)}, "tuple": {expands(16)}, "reversed": {expands(16)}, "bytes": {expands(1)}, "enumerate": {expands(72)},
		"set": {expands(100), hashesElements}, "dict": {hashesKeys}, "zip": {zips},
		"sorted": {expands(32), sorts}, "min": {orders, scans}, "max": {orders, scans}, "any": {scans}, "all": {scans},
		"str": {converts}, "repr": {prints}, "fail": {prints}, "int": {parsesInt},
	} {
		builtins[name] = checked(starlark.Universe[name], checks...)
	}
	return builtins
}

func checked(builtin starlark.Value, checks ...check) *starlark.Builtin {
	original := builtin.(*starlark.Builtin)
	return starlark.NewBuiltin(original.Name(),
		func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			if len(kwargs) == 0 && !slices.ContainsFunc(args, isCostly) {
				return original.CallInternal(thread, args, kwargs)
			}
			return callChecked(thread, original, args, kwargs, checks...)
		})
}

func callChecked(thread *starlark.Thread, original *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple, checks ...check) (starlark.Value, error) {
	r := &request{Env: EnvOf(thread), thread: thread, receiver: original.Receiver(), args: args, kwargs: kwargs}
	for _, check := range checks {
		if err := check(r); err != nil {
			return nil, err
		}
	}
	result, err := original.CallInternal(thread, r.args, r.kwargs)
	if r.Context.Err() != nil {
		return nil, context.Cause(r.Context)
	}
	return result, cmp.Or(r.cutShort, err)
}

// argument is the one at a position or with a keyword, or nil.
func (r *request) argument(position int, keyword string) starlark.Value {
	if position < len(r.args) {
		return r.args[position]
	}
	return keywordValue(r.kwargs, keyword)
}

func keywordValue(kwargs []starlark.Tuple, keyword string) starlark.Value {
	if i := keywordIndex(kwargs, keyword); i >= 0 {
		return kwargs[i][1]
	}
	return nil
}

func keywordIndex(kwargs []starlark.Tuple, keyword string) int {
	return slices.IndexFunc(kwargs, func(pair starlark.Tuple) bool { return pair[0] == starlark.String(keyword) })
}

// textOf is "" for anything but a string.
func textOf(value starlark.Value) string {
	text, _ := value.(starlark.String)
	return string(text)
}

// replace leaves the caller's arguments as they were.
func (r *request) replace(position int, value starlark.Value) {
	r.args = slices.Clone(r.args)
	r.args[position] = value
}

// lenientRange takes 1e6 for a whole number, as commlab's own builtins do.
func lenientRange() *starlark.Builtin {
	original := starlark.Universe["range"].(*starlark.Builtin)
	return starlark.NewBuiltin("range",
		func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			for i, arg := range args {
				if x, ok := arg.(starlark.Float); ok && x == starlark.Float(int64(x)) {
					args = slices.Clone(args)
					args[i] = starlark.MakeInt64(int64(x))
				}
			}
			return original.CallInternal(thread, args, kwargs)
		})
}

func expands(bytesPerItem float64) check {
	return func(r *request) error { return r.CheckSize(bytesPerItem * r.length(r.argument(0, "iterable"))) }
}

func zips(r *request) error {
	if len(r.args) == 0 {
		return nil
	}
	shortest := math.Inf(1)
	for _, arg := range r.args {
		shortest = min(shortest, r.length(arg))
	}
	return r.CheckSize(float64(len(r.args)+2) * bytesPerElement * shortest)
}

// converts is for str, which gives a string back as it is.
func converts(r *request) error {
	if textOf(r.argument(0, "")) != "" {
		return nil
	}
	return prints(r)
}

func prints(r *request) error {
	if err := r.CheckSize(float64(len(r.args)) * float64(len(textOf(keywordValue(r.kwargs, "sep"))))); err != nil {
		return err
	}
	return r.CheckText(r.args...)
}

func parsesInt(r *request) error {
	if len(textOf(r.argument(0, "x"))) > mostDigits {
		return errTooManyDigits
	}
	return nil
}

// orders is for min and max. It lets Ctrl-C into their comparisons, if those may be slow.
func orders(r *request) error {
	items := starlark.Value(r.args)
	if len(r.args) == 1 {
		items = r.args[0]
	}
	if holdsCostly(items) || len(r.kwargs) > 0 {
		r.compareStoppably(math.MaxInt)
	}
	return nil
}

func sorts(r *request) error {
	const long = 1 << 20
	if items := r.argument(0, "iterable"); holdsCostly(items) || r.argument(1, "key") != nil || starlark.Len(items) > long {
		r.compareStoppably(1)
	}
	return nil
}

func holdsCostly(items starlark.Value) bool {
	switch items.(type) {
	case starlark.Tuple, *starlark.List:
		sequence := items.(starlark.Indexable)
		for i := range sequence.Len() {
			if isCostly(sequence.Index(i)) {
				return true
			}
		}
	}
	return false
}

// compareStoppably makes the key function, which may be at a position, give comparands.
func (r *request) compareStoppably(position int) {
	given, m := r.argument(position, "key"), &meter{env: r.Env}
	if _, isCallable := given.(starlark.Callable); given != nil && !isCallable {
		return
	}
	key := starlark.NewBuiltin(hidden+"key",
		func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			if err := m.tick(1); err != nil || given == nil {
				return comparand{args[0], m}, err
			}
			value, err := starlark.Call(thread, given, args, nil)
			return comparand{value, m}, err
		})
	if position < len(r.args) {
		r.replace(position, key)
		return
	}
	r.kwargs = slices.Clone(r.kwargs)
	if i := keywordIndex(r.kwargs, "key"); i >= 0 {
		r.kwargs = slices.Delete(r.kwargs, i, i+1)
	}
	r.kwargs = append(r.kwargs, starlark.Tuple{starlark.String("key"), key})
}

func scans(r *request) error {
	const long = 1 << 16
	if len(r.args) == 1 && uint(starlark.Len(r.args[0])) > long { // or unknown
		r.watch(0, func(starlark.Value) error { return nil })
	}
	return nil
}

func hashesElements(r *request) error {
	for i := range r.args {
		r.watch(i, r.checkKey)
	}
	return nil
}

// hashesKeys is for a list of pairs. A dict's keys have been hashed before.
func hashesKeys(r *request) error {
	if _, isMapping := r.argument(0, "").(starlark.IterableMapping); len(r.args) != 1 || isMapping {
		return nil
	}
	r.watch(0, func(item starlark.Value) error {
		if pair, ok := item.(starlark.Indexable); ok && pair.Len() == 2 {
			return r.checkKey(pair.Index(0))
		}
		return nil
	})
	return nil
}

// watch makes an iterable argument end early, when the script is stopped or an element is refused.
func (r *request) watch(position int, admit func(starlark.Value) error) {
	if iterable, ok := r.args[position].(starlark.Iterable); ok {
		r.replace(position, watched{iterable, func(element starlark.Value) bool {
			r.cutShort = cmp.Or(r.cutShort, r.Context.Err(), admit(element))
			return r.cutShort == nil
		}})
	}
}

type watched struct {
	starlark.Iterable
	admits func(starlark.Value) bool
}

func (w watched) Iterate() starlark.Iterator { return watchedIterator{w.Iterable.Iterate(), w.admits} }

type watchedIterator struct {
	starlark.Iterator
	admits func(starlark.Value) bool
}

func (it watchedIterator) Next(element *starlark.Value) bool {
	return it.Iterator.Next(element) && it.admits(*element)
}
