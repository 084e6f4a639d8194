package trace

import (
	"context"
	"errors"
)

// A rank's threads are replayed as one sequence, in the order in which things really
// happened. That alone could deadlock, where one thread's blocking call holds up what
// another did meanwhile. So a threadMerger rewrites the calls:
//
//   - A call during which others were written is started where the trace says "started",
//     and awaited at its own line.
//   - Calls with one envelope match in the order in which they are posted, which for racing
//     threads may not be the order of the trace. The first to end takes the oldest.
//
// What could still deadlock is not awaited; see buffered.go.
type threadMerger struct {
	*recording
	overtaken map[int64][]call // by the number that "started" gives; shared, and only read

	ready    []call
	open     map[awaitKey][]int64 // the requests of the blocking calls that have been started
	requests int64
}

// awaitKey says which blocking calls may be taken for each other.
type awaitKey struct {
	verb verb
	comm int64
	peer envelope
}

// errUnmergedThreads ends a survey that has met threads. Merging them takes a further reading of every file, which other recordings are spared.
var errUnmergedThreads = errors.New("threads may be in MPI at once")

// mergingThreads reads a recording ahead, and gives a function that opens a rank with its threads merged.
func mergingThreads(ctx context.Context, ranks int, open func(rank int) *recording) (_ func(rank int) source, err error) {
	overtaken := make([]map[int64][]call, ranks)
	for rank := range ranks {
		if overtaken[rank], err = overtakenCalls(ctx, open(rank)); err != nil {
			return nil, err
		}
	}
	return func(rank int) source {
		if overtaken[rank] == nil {
			return open(rank)
		}
		return &threadMerger{recording: open(rank), overtaken: overtaken[rank], open: map[awaitKey][]int64{}}
	}, nil
}

// overtakenCalls reads ahead for the calls that have to be started before their lines.
// It gives nil for a rank in which no two threads could be in MPI at once.
func overtakenCalls(ctx context.Context, r *recording) (map[int64][]call, error) {
	found := map[int64][]call{}
	for c := new(call); ctx.Err() == nil; {
		more, err := r.next(c)
		switch {
		case err != nil || !r.concurrent || !more && !r.threads:
			return nil, err
		case !more:
			return found, nil
		case c.resumed != 0 && (c.request != none || blocks(c)):
			found[c.resumed] = append(found[c.resumed], *c)
		}
	}
	return nil, context.Cause(ctx)
}

// blocks reports whether a call both starts something and waits for it.
func blocks(c *call) bool {
	switch c.verb {
	case send, ssend, bsend, recv, sendrecv, collective, neighborCollective:
		return c.request == none
	case communicator:
		return c.request == none && c.comm != none
	}
	return c.request == none && c.endsInBarrier()
}

func (m *threadMerger) next(c *call) (bool, error) {
	for len(m.ready) == 0 {
		if more, err := m.recording.next(c); !more {
			return false, err
		}
		m.rewrite(*c)
	}
	*c, m.ready = m.ready[0], m.ready[1:]
	return true, nil
}

func (m *threadMerger) rewrite(c call) {
	if c.seconds > 0 {
		m.ready = append(m.ready, call{verb: compute, seconds: c.seconds, site: c.site, request: none})
		c.seconds = 0
	}
	isStarted := m.overtaken[c.resumed] != nil
	switch {
	case c.verb == started:
		for _, overtaken := range m.overtaken[c.announced] {
			overtaken.seconds = 0
			m.start(overtaken)
		}
	case isStarted:
		m.finish(c)
	case c.verb == collective || c.verb == neighborCollective || c.verb == communicator || c.endsInBarrier():
		m.ready = append(m.ready, c)
	default:
		m.start(c)
		m.finish(c)
	}
}

// parts splits a blocking call into the non-blocking ones that it is made of.
func parts(c call) []call {
	in, out := c, c
	in.verb, in.to, in.size = irecv, envelope{}, 0
	out.from, out.got = envelope{}, envelope{}
	switch c.verb {
	case recv:
		return []call{in}
	case send, sendrecv:
		out.verb = isend
	case ssend:
		out.verb = issend
	case collective, neighborCollective, communicator, epoch:
		out.blocking = true
	}
	if c.verb == sendrecv {
		return []call{in, out}
	}
	return []call{out}
}

func keyOf(c call) awaitKey {
	if c.verb == irecv {
		return awaitKey{c.verb, c.comm, c.got}
	}
	return awaitKey{c.verb, c.comm, c.to}
}

func (m *threadMerger) start(c call) {
	if !blocks(&c) {
		m.ready = append(m.ready, c)
		return
	}
	for _, part := range parts(c) {
		m.requests++
		part.request = none - m.requests // the trace's own are not negative
		m.open[keyOf(part)] = append(m.open[keyOf(part)], part.request)
		m.ready = append(m.ready, part)
		if part.verb == irecv && part.got != part.from {
			m.ready = append(m.ready, call{verb: matched, request: part.request, got: part.got})
		}
	}
}

func (m *threadMerger) finish(c call) {
	if !blocks(&c) {
		return
	}
	for _, part := range parts(c) {
		key := keyOf(part)
		open := m.open[key]
		if len(open) == 0 { // no line said that it had started
			continue
		}
		m.ready = append(m.ready, call{verb: wait, site: c.site, request: none, requests: open[:1]})
		if m.open[key] = open[1:]; len(open) == 1 {
			delete(m.open, key)
		}
	}
}
