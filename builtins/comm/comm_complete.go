package comm

import (
	"cmp"
	"errors"
	"slices"

	"go.starlark.net/starlark"

	"commlab/builtins/bind"
	"commlab/lang"
	"commlab/mpi"
	"commlab/runtime"
)

// selfExample is an example in which one rank completes two requests for a message to itself.
func selfExample(body ...string) string {
	return inApp(1, append([]string{"requests = [comm.irecv(0), comm.isend(0, 8)]"}, body...)...)
}

func init() {
	const skips = " Requests that an earlier call completed are ignored."
	foldingCommMethod(bind.Doc{Signature: "wait(request)", Help: "Waits for a request, and gives its status. Waiting for a complete request returns at once.",
		Example: selfExample("return [comm.wait(q).size for q in requests]")},
		func(v *commValue, c bind.Call) (starlark.Value, error) { return v.rank.wait(c, runtime.Wait) })
	foldingCommMethod(bind.Doc{Signature: "waitall(requests)", Help: "Waits for all of the requests, and gives a list of their statuses.", Example: selfExample("comm.waitall(requests)")},
		func(v *commValue, c bind.Call) (starlark.Value, error) { return v.rank.wait(c, runtime.Waitall) })

	declareQuestion := func(kind runtime.Call, parameter, help, example string) {
		commMethod(bind.Doc{Signature: kind.String() + "(" + parameter + ")", Help: help, Example: selfExample("answer = comm."+example, "comm.waitall(requests)", "return answer")},
			func(v *commValue, c bind.Call) (starlark.Value, error) { return v.rank.askCompletion(c, kind) })
	}
	declareQuestion(runtime.Waitany, "requests", "Completes the request that is done first, and gives `(index, status)`."+skips+
		" If no others are left, it gives `(None, None)`.", "waitany(requests)")
	declareQuestion(runtime.Waitsome, "requests", "Waits until a request is done, completes all that are, and gives a list of `(index, status)`."+skips, "waitsome(requests)")
	declareQuestion(runtime.Test, "request", "Polls once, completes the request if it is done, and says whether it is.", "test(requests[0])")
	declareQuestion(runtime.Testall, "requests", "Polls once, completes the requests if all are done, and says whether they are.", "testall(requests)")
	declareQuestion(runtime.Testany, "requests", "Polls once, and completes one request that is done: gives `(index, status)`, or `None`."+skips+
		" If no others are left, it gives `(None, None)`, which counts as true, like the flag of `MPI_Testany`.", "testany(requests)")
	declareQuestion(runtime.Testsome, "requests", "Polls once, completes all requests that are done, and gives a list of `(index, status)`."+skips, "testsome(requests)")

	commMethod(bind.Doc{Signature: "cancel(request)", Help: "Cancels a receive that has not matched yet. The request must still be completed by a wait or a test, and its status then says whether it was `cancelled`. Cancelling a send has no effect.",
		Example: inApp(1, "q = comm.irecv()", "comm.cancel(q)", "return comm.wait(q).cancelled")}, (*commValue).cancel)
}

// requestsOf reads the one argument of a call that completes requests. A None in a list stays nil.
func (r *scriptRank) requestsOf(c bind.Call, single bool, into []*requestValue) ([]*requestValue, error) {
	var a [1]starlark.Value
	if err := c.Bind(a[:]); err != nil {
		return nil, err
	}
	if single {
		q, err := r.toRequest(a[0])
		return append(into, q), err
	}
	convert := func(value starlark.Value) (*requestValue, error) {
		if value == starlark.None {
			return nil, nil
		}
		return r.toRequest(value)
	}
	if list, ok := a[0].(*starlark.List); ok {
		for i := range list.Len() {
			q, err := convert(list.Index(i))
			if err != nil {
				break
			}
			into = append(into, q)
		}
		if len(into) == list.Len() {
			return into, nil
		}
	}
	return bind.ToList(a[0], convert)
}

// activeSlots lists the slots of the requests still to be completed, each once.
func (r *scriptRank) activeSlots(requests []*requestValue) []int32 {
	slots := r.shard.slots[:0]
	for _, q := range requests {
		if q != nil && q.active && !q.listed {
			slots, q.listed = append(slots, q.slot), true
		}
	}
	for _, q := range requests {
		if q != nil {
			q.listed = false
		}
	}
	r.shard.slots = slots
	return slots
}

func (q *requestValue) completed() {
	if q != nil && q.active {
		q.active = false
		q.rank.stream.Release(q.slot)
	}
}

func (r *scriptRank) wait(c bind.Call, kind runtime.Call) (starlark.Value, error) {
	var few [16]*requestValue
	requests, err := r.requestsOf(c, kind == runtime.Wait, few[:0])
	if err != nil {
		return nil, err
	}
	op, resultUnused := r.begin(c, kind)
	op.Slots = r.activeSlots(requests)
	for _, q := range requests {
		q.completed()
	}
	if _, err := r.add(op); err != nil || resultUnused {
		return starlark.None, err
	}
	if kind == runtime.Wait {
		return requests[0].status(), nil
	}
	return bind.ListOf(requests, func(q *requestValue) starlark.Value {
		if q == nil {
			return starlark.None
		}
		return q.status()
	}), nil
}

// An askedList is the argument of a rank's last test, waitany or waitsome. A loop often gives the same
// again, and the library then need not be told of each request anew.
type askedList struct {
	given     *starlark.List // the list that was last compared with the requests
	requests  []*requestValue
	bySlot    []int32 // where each of those that are active first stands
	active    int
	isCurrent bool // the library still has it
}

func keepsAskedList(call runtime.Call) bool {
	switch call {
	case runtime.Compute, runtime.Phase, runtime.Print, runtime.Send, runtime.Isend, runtime.Recv, runtime.Irecv, runtime.Sendrecv:
		return true
	}
	return false
}

// isGivenAgain reports whether a call has the same list, but perhaps for None in place of a complete request.
func (l *askedList) isGivenAgain(c bind.Call) bool {
	if !l.isCurrent || len(c.Args) != 1 || len(c.Kwargs) > 0 {
		return false
	}
	list, ok := c.Args[0].(*starlark.List)
	if !ok || list.Len() != len(l.requests) {
		return false
	}
	const long = 32
	if list == l.given && list.Len() > long && lang.ArgumentOnlyGrows(c.Thread) {
		return true
	}
	l.given = list
	for i, before := range l.requests {
		if q, _ := list.Index(i).(*requestValue); q == before && q != nil {
			continue
		}
		if _, isNone := list.Index(i).(starlark.NoneType); !isNone || before != nil && before.active {
			return false
		}
		l.requests[i] = nil
	}
	return true
}

// read takes a call's list, and gives the slots of its active requests.
func (l *askedList) read(r *scriptRank, c bind.Call, single bool) (slots []int32, err error) {
	l.given, l.isCurrent = nil, false
	if l.requests, err = r.requestsOf(c, single, l.requests[:0]); err != nil {
		return nil, err
	}
	slots = r.activeSlots(l.requests)
	if l.active = len(slots); l.active > 0 {
		l.bySlot = slices.Grow(l.bySlot[:0], int(slices.Max(slots))+1)
		l.bySlot = l.bySlot[:cap(l.bySlot)]
	}
	for i, q := range slices.Backward(l.requests) {
		if q != nil && q.active {
			l.bySlot[q.slot] = int32(i)
		}
	}
	return slots, nil
}

// askCompletion carries out a test, a waitany or a waitsome. Only the simulation knows which requests
// such a call completes, so the script waits for it.
func (r *scriptRank) askCompletion(c bind.Call, kind runtime.Call) (_ starlark.Value, err error) {
	if r.asked == nil {
		r.asked = new(askedList)
	}
	list := r.asked
	op, _ := r.begin(c, kind)
	if kind != runtime.Test && list.isGivenAgain(c) {
		op.Slot = runtime.SameRequests
	} else if op.Slots, err = list.read(r, c, kind == runtime.Test); err != nil {
		return nil, err
	}
	if err := r.ask(op); err != nil {
		return nil, err
	}
	asked, completed := list.active, r.stream.Completed()
	list.active, list.isCurrent = asked-len(completed), r.stream.TakesSameRequests()
	slices.SortFunc(completed, func(a, b int32) int { return cmp.Compare(list.bySlot[a], list.bySlot[b]) })
	pairs := make([]starlark.Value, len(completed))
	for i, slot := range completed {
		q := list.requests[list.bySlot[slot]]
		q.completed()
		pairs[i] = starlark.Tuple{starlark.MakeInt(int(list.bySlot[slot])), q.status()}
	}
	switch {
	case kind == runtime.Test || kind == runtime.Testall:
		return starlark.Bool(len(pairs) == asked), nil
	case kind == runtime.Waitsome || kind == runtime.Testsome:
		return starlark.NewList(pairs), nil
	case len(pairs) > 0:
		return pairs[0], nil
	case asked == 0:
		return starlark.Tuple{starlark.None, starlark.None}, nil
	}
	return starlark.None, nil
}

func (v *commValue) cancel(c bind.Call) (starlark.Value, error) {
	requests, err := v.rank.requestsOf(c, true, nil)
	if err != nil {
		return nil, err
	}
	q := requests[0]
	switch q.kind {
	case mpi.CollectiveRequest:
		return nil, errors.New("a collective cannot be cancelled")
	case mpi.AccessRequest:
		return nil, errors.New("an access to a window cannot be cancelled")
	}
	if q.active {
		op, _ := v.rank.begin(c, runtime.Cancel)
		op.Slot = q.slot
		_, err = v.rank.add(op)
	}
	return starlark.None, err
}
