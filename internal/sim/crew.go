package sim

import "sync/atomic"

// crew runs the parts of a window on several cores. Whoever is free claims the
// next part, so a worker that is slow to wake delays nothing.
type crew struct {
	parts     int32
	work      func(part int)
	unclaimed atomic.Int32
	pending   atomic.Int32
	wake      chan struct{}
	done      chan struct{}
	panicked  atomic.Pointer[any]
}

// spins is how long to watch for a change before sleeping: about the cost of being woken.
const spins = 20_000

func newCrew(parts, cores int) *crew {
	c := &crew{parts: int32(parts), wake: make(chan struct{}, cores-1), done: make(chan struct{}, 1)}
	for range cores - 1 {
		go c.serve()
	}
	return c
}

func (c *crew) serve() {
	for range c.wake {
		for idle := 0; idle < spins; idle++ {
			if c.unclaimed.Load() > 0 {
				c.claim()
				idle = 0
			}
		}
	}
}

// run does every part once, and passes on a panic in any of them.
func (c *crew) run(work func(part int)) {
	c.work = work
	c.pending.Store(c.parts)
	c.unclaimed.Store(c.parts)
	for len(c.wake) < cap(c.wake) {
		c.wake <- struct{}{}
	}
	c.claim()
	for idle := 0; idle < spins && c.pending.Load() > 0; idle++ {
	}
	<-c.done
	if cause := c.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

func (c *crew) claim() {
	for {
		left := c.unclaimed.Load()
		if left == 0 {
			return
		}
		if c.unclaimed.CompareAndSwap(left, left-1) {
			c.do(int(c.parts - left))
		}
	}
}

func (c *crew) do(part int) {
	defer func() {
		if cause := recover(); cause != nil {
			c.panicked.Store(new(cause))
		}
		if c.pending.Add(-1) == 0 {
			c.done <- struct{}{}
		}
	}()
	c.work(part)
}

func (c *crew) dismiss() { close(c.wake) }
