package comm

import (
	"fmt"
	"sync"

	"go.starlark.net/starlark"

	"commlab/coll"
	"commlab/lang"
	"commlab/mpi"
	"commlab/mpi/rma"
)

// Values given to collectives as data= do not travel with the messages. Each rank leaves its own in
// the call's dataExchange, and reads the outcome once the simulation has completed its call: by then
// every rank that it depends on has called too.

// dataExchanges holds the exchanges of a run that some rank has still to join.
type dataExchanges struct {
	mutex sync.Mutex
	open  map[exchangeKey]*dataExchange
}

type exchangeKey struct {
	group *mpi.Group
	index int // of the collective
}

type dataExchange struct {
	mutex          sync.Mutex
	joined         int32
	values         map[int32]starlark.Value
	reduce         reducer // the lowest rank's
	reducerOf      int32
	prefixes       []starlark.Value // reductions of ranks 0 to i
	whole          starlark.Value   // a list of all values
	groups         map[string]*mpi.Group
	memberships    []membership // after a split
	window         *rma.Shared
	edges          map[edge]edgeCount // of a graph
	neighborBlocks map[neighborSlot]starlark.Value
}

// joinExchange joins the exchange of the communicator's latest collective.
func (v *commValue) joinExchange() *dataExchange {
	v.rank.vary()
	return v.rank.run.exchanges.join(exchangeKey{v.group, v.collectives})
}

func (all *dataExchanges) join(key exchangeKey) *dataExchange {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	m := all.open[key]
	if m == nil {
		if all.open == nil {
			all.open = map[exchangeKey]*dataExchange{}
		}
		m = &dataExchange{values: map[int32]starlark.Value{}}
		all.open[key] = m
	}
	if m.joined++; m.joined == key.group.Living() {
		delete(all.open, key)
	}
	return m
}

// A contribution is one rank's part in a collective with data.
type contribution struct {
	*dataExchange
	group                *mpi.Group
	kind                 coll.Kind
	ownRank, root, ranks int32
}

func (v *commValue) contribute(kind coll.Kind, root int32, data starlark.Value, reduce reducer) (*contribution, error) {
	scatters := (kind == coll.Scatter || kind == coll.Scatterv) && v.ownRank == root
	if data != nil && (scatters || kind.Pairwise() || kind == coll.ReduceScatter || kind == coll.ReduceScatterBlock) {
		if list, ok := data.(starlark.Indexable); !ok || list.Len() != int(v.group.Size) {
			return nil, fmt.Errorf("want a list with a value for each of the %d ranks", v.group.Size)
		}
	}
	s := &contribution{v.joinExchange(), v.group, kind, v.ownRank, root, v.group.Size}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if data != nil {
		s.values[v.ownRank] = data
	}
	if s.reduce == nil || v.ownRank < s.reducerOf {
		s.reduce, s.reducerOf = reduce, v.ownRank
	}
	return s, nil
}

// needsOthers reports whether the rank's result depends on another rank's value.
func (s *contribution) needsOthers() bool {
	switch s.kind {
	case coll.Bcast, coll.Scatter, coll.Scatterv:
		return s.ownRank != s.root
	case coll.Reduce, coll.Gather, coll.Gatherv:
		return s.ownRank == s.root
	}
	return true
}

func (s *contribution) result() (starlark.Value, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch kind := s.kind; {
	case kind == coll.Bcast:
		return s.valueOf(s.root), nil
	case kind == coll.Scatter || kind == coll.Scatterv:
		return s.blockFrom(s.root), nil
	case !s.needsOthers(), kind == coll.Exscan && s.ownRank == 0:
		return starlark.None, nil
	case kind.Pairwise():
		return s.listFrom(s.blockFrom), nil
	case !kind.Reduces():
		if s.whole == nil {
			s.whole = s.listFrom(s.valueOf)
			return s.whole, lang.Freeze(s.whole)
		}
		return s.whole, nil
	case kind == coll.Scan:
		return s.reduced(s.ownRank)
	case kind == coll.Exscan:
		return s.reduced(s.ownRank - 1)
	}
	total, err := s.reduced(s.ranks - 1)
	if err != nil || s.kind == coll.Reduce || s.kind == coll.Allreduce {
		return total, err
	}
	if list, ok := total.(starlark.Indexable); ok && list.Len() == int(s.ranks) {
		return list.Index(int(s.ownRank)), nil
	}
	return nil, fmt.Errorf("op gave %s, want a list with a value for each rank", total.Type())
}

func (s *contribution) valueOf(rank int32) starlark.Value {
	if value := s.values[rank]; value != nil {
		return value
	}
	return starlark.None
}

func (s *contribution) blockFrom(rank int32) starlark.Value {
	if list, ok := s.values[rank].(starlark.Indexable); ok && list.Len() > int(s.ownRank) {
		return list.Index(int(s.ownRank))
	}
	return starlark.None
}

func (s *contribution) listFrom(value func(rank int32) starlark.Value) *starlark.List {
	values := make([]starlark.Value, s.ranks)
	for rank := range values {
		values[rank] = value(int32(rank))
	}
	return starlark.NewList(values)
}

// reduced is the reduction of the values of ranks 0 to last.
func (s *contribution) reduced(last int32) (starlark.Value, error) {
	for rank := int32(len(s.prefixes)); rank <= last; rank++ {
		value, before := s.values[rank], starlark.Value(starlark.None)
		if rank > 0 {
			before = s.prefixes[rank-1]
		}
		switch {
		case s.group.IsHole(rank):
			value = before
		case value == nil:
			return nil, fmt.Errorf("rank %d gave no data= to reduce", rank)
		case before != starlark.None:
			var err error
			if value, err = s.reduce(before, value); err != nil {
				return nil, fmt.Errorf("reducing rank %d's data: %w", rank, err)
			}
		}
		if err := lang.Freeze(value); err != nil {
			return nil, err
		}
		s.prefixes = append(s.prefixes, value)
	}
	return s.prefixes[last], nil
}
