package sim

import (
	"sync/atomic"
	"time"
)

// workerPool runs the parts of a window on several cores. Each core starts with its
// own, whose memory it may still have, and then claims what others have not
// begun, so a core that is slow to work or to wake delays little.
type workerPool struct {
	cores     int
	work      func(part int)
	open      []atomic.Bool // each part, until it is claimed
	unclaimed atomic.Int32
	pending   atomic.Int32
	wake      chan struct{}
	done      chan struct{}
	panicked  atomic.Pointer[any]
}

func newWorkerPool(parts, cores int) *workerPool {
	c := &workerPool{cores: cores, open: make([]atomic.Bool, parts), wake: make(chan struct{}, cores-1), done: make(chan struct{}, 1)}
	for core := 1; core < cores; core++ {
		go c.serve(core)
	}
	return c
}

func (c *workerPool) serve(core int) {
	for range c.wake {
		for spin(c.claim(core), func() bool { return c.unclaimed.Load() > 0 }) {
		}
	}
}

// spin watches for something before the caller sleeps, and reports whether it came.
// Being woken can take a millisecond on a virtual machine, so after long work it watches longer.
func spin(worked time.Duration, happened func() bool) bool {
	const least, most = 100 * time.Microsecond, 2 * time.Millisecond
	for start, patience := time.Now(), min(max(worked, least), most); !happened(); {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

// run does every part once, and passes on a panic in any of them.
func (c *workerPool) run(work func(part int)) {
	c.work = work
	c.pending.Store(int32(len(c.open)))
	c.unclaimed.Store(int32(len(c.open)))
	for part := range c.open {
		c.open[part].Store(true)
	}
	for len(c.wake) < cap(c.wake) {
		c.wake <- struct{}{}
	}
	spin(c.claim(0), func() bool { return c.pending.Load() == 0 })
	<-c.done
	if cause := c.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

// claim does a core's own parts from the first, then the others' from their last, and says how long that took.
func (c *workerPool) claim(core int) time.Duration {
	start, parts := time.Now(), len(c.open)
	first, end := core*parts/c.cores, (core+1)*parts/c.cores
	for i := range parts {
		part := first + i
		if part >= end {
			part = (first - 1 - (part - end) + parts) % parts
		}
		if open := &c.open[part]; open.Load() && open.CompareAndSwap(true, false) {
			c.unclaimed.Add(-1)
			c.do(part)
		}
	}
	return time.Since(start)
}

func (c *workerPool) do(part int) {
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

func (c *workerPool) close() { close(c.wake) }
