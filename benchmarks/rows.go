package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const mebibyte, gibibyte = 1 << 20, 1 << 30

const networks = "benchmarks/networks.star"

var rows = []struct {
	name    string
	measure func(*bench)
}{
	{"apps", skeletons},
	{"halo", againstLogGOPSim(replayedHalo)},
	{"halo-unshared", func(b *bench) {
		b.against("LogGOPSim", b.commlab(replayedHalo, oneCore, "shared=False"), b.logGOPS(replayedHalo).simulating)
	}},
	{"halo-folded", func(b *bench) {
		b.against("LogGOPSim", b.commlab(workload{"folded_halo", replayedHalo.ranks}, oneCore), b.logGOPS(replayedHalo).simulating)
	}},
	{"recording", replayedRecording},
	{"goal", replayedGOAL},
	{"halo-smpi", func(b *bench) {
		w := workload{"halo", 4096}
		b.against("SMPI", b.commlab(w, oneCore), b.smpi(w))
	}},
	{"allreduce", againstLogGOPSim(workload{"allreduce", 32768})},
	{"alltoall", againstLogGOPSim(workload{"alltoall", 4096})},
	{"fanin", func(b *bench) {
		w := workload{"fanin", 32768}
		own := b.commlab(w, oneCore)
		b.against("SMPI", own, b.smpi(w))
		b.against("LogGOPSim", own, b.logGOPS(w).simulating)
		b.perMessage("1,048,576 ranks against 32,768", b.commlab(workload{"fanin", 1 << 20}, oneCore), own)
	}},
	{"full-nodes", onFullNodes(1 << 17)},
	{"million", onFullNodes(1 << 20)},
	{"suspended", func(b *bench) {
		perRank := func(what string, ranks int, more ...string) {
			b.print(fmt.Sprintf("%s, on %d ranks: %.0f KB a rank", what, ranks, b.once(workload{"halo", ranks}, oneCore, more...).memory/float64(ranks)/1e3), "")
		}
		perRank("reading the clock at each step", 16384, "suspends=True", "steps=3")
		for _, ranks := range []int{8192, 16384} {
			perRank("too long to run to its end at once", ranks, "steps=40", "shared=False")
		}
	}},
	{"routing", func(b *bench) {
		for _, topology := range []string{"dragonfly", "fat_tree", "graph"} {
			for _, traffic := range []string{"swap", "alltoall"} {
				under := func(routing string) float64 {
					return b.best(oneCore, "run", networks, "topology="+topology, "traffic="+traffic, "routing="+routing).cpu
				}
				adaptive, minimal := under("adaptive"), under("minimal")
				b.ratio(fmt.Sprintf("%s on a %s: adaptive %.2f s, minimal %.2f s", traffic, topology, adaptive, minimal), adaptive/minimal)
			}
		}
	}},
	{"graph", func(b *bench) {
		own := b.best(oneCore, "run", networks, "topology=graph", "traffic=none")
		b.print(fmt.Sprintf("making 10,000 nodes on 1,000 switches: %.2f s, %.0f MiB", own.cpu, own.memory/mebibyte), "")
	}},
	{"one-sided", func(b *bench) {
		halo := func(exchange string) cost {
			return b.fastest(1, oneCore, "-e", fmt.Sprintf(`run(apps.halo(exchange = %q), "ideal", 32768).time`, exchange))
		}
		messages := halo("messages")
		for _, exchange := range []string{"fence", "lock"} {
			own := halo(exchange)
			b.ratio(fmt.Sprintf("%s %.1f s, messages %.1f s", exchange, own.cpu, messages.cpu), own.cpu/messages.cpu)
			b.ratio(fmt.Sprintf("%s %.0f MiB, messages %.0f MiB", exchange, own.memory/mebibyte, messages.memory/mebibyte), own.memory/messages.memory)
		}
	}},
	{"gpus", func(b *bench) {
		for _, algorithm := range []string{"ring", "tree", "nvls_tree"} {
			for _, gibibytes := range []int{1, 16} {
				own := b.best(oneCore, "run", "benchmarks/gpus.star", "algorithm="+algorithm, fmt.Sprint("size=", gibibytes*gibibyte))
				b.print(fmt.Sprintf("allreduce of %d GiB on 1,024 GPUs by %s: %.2f s, %.0f MiB", gibibytes, algorithm, own.cpu, own.memory/mebibyte), "")
			}
		}
	}},
	{"steps", func(b *bench) {
		w := workload{"folded_halo", 4096}
		ten, hundred, thousand := b.commlab(w, oneCore), b.commlab(w, oneCore, "steps=100"), b.once(w, oneCore, "steps=1000")
		b.growth(ten, hundred)
		b.ratio(fmt.Sprintf("1,000 steps %.0f MiB, 100 steps %.0f MiB", thousand.memory/mebibyte, hundred.memory/mebibyte), thousand.memory/hundred.memory)
	}},
	{"growth", growth},
	{"cores", func(b *bench) {
		b.speedUp("one run", workload{"halo", 32768}.arguments(workloads, nil)...)
		b.speedUp("one run on shared links", workload{"halo", 16384}.arguments(workloads, []string{"machine=xt5", "ranks_per_node=12"})...)
		b.speedUp("a sweep", "run", "benchmarks/sweep.star")
	}},
	{"start", func(b *bench) {
		b.quick("start-up", b.best(twoCores, "-e", "1"))
		b.quick("64 ranks", b.commlab(workload{"halo", 64}, twoCores))
	}},
}

// skeletons compares builds by their time for each message, as a better model may send other messages.
func skeletons(b *bench) {
	cases, product := []string{"halo", "lammps", "s3d", "gtc", "cg", "lu", "transpose", "training"}, 1.0
	describe := func(c cost) string {
		return fmt.Sprintf("%.1f µs a message, %.0f MiB", c.cpu/c.messages()*1e6, c.memory/mebibyte)
	}
	for _, name := range cases {
		args := []string{"run", "benchmarks/apps.star", "case=" + name}
		if b.baseline == "" {
			b.print(name+": "+describe(b.best(oneCore, args...)), "")
			continue
		}
		// The builds take turns, so that a busy spell of the host slows both.
		other := *b
		other.binary = b.baseline
		var owns, bases []cost
		for range b.repeat {
			owns, bases = append(owns, b.fastest(1, oneCore, args...)), append(bases, other.fastest(1, oneCore, args...))
		}
		byCPU := func(x, y cost) int { return cmp.Compare(x.cpu, y.cpu) }
		own, base := slices.MinFunc(owns, byCPU), slices.MinFunc(bases, byCPU)
		b.fail(other.err)
		gain := base.cpu / base.messages() / (own.cpu / own.messages())
		product *= gain
		b.ratio(fmt.Sprintf("%s: %s; baseline %s", name, describe(own), describe(base)), gain)
	}
	if b.baseline != "" {
		b.ratio("geometric mean", math.Pow(product, 1/float64(len(cases))))
	}
}

func onFullNodes(ranks int) func(*bench) {
	return func(b *bench) {
		b.alone(fmt.Sprint(ranks, " ranks"), b.once(workload{"halo", ranks}, oneCore, "machine=large_slingshot", "ranks_per_node=128", "steps=2", "--max-memory=12GiB"))
	}
}

// growth sets ten times the work beside one.
func growth(b *bench) {
	for _, name := range []string{"rows", "filter", "slowdowns", "kills", "gatherv", "alltoall", "phases", "waitany"} {
		at := func(n string) cost { return b.best(oneCore, "run", "benchmarks/growth.star", "case="+name, "n="+n) }
		small, large := at("1000"), at("10000")
		b.ratio(fmt.Sprintf("%s: %.2f s, then %.2f s and %.0f MiB", name, small.cpu, large.cpu, large.memory/mebibyte), large.cpu/small.cpu)
	}
}

func againstLogGOPSim(w workload) func(*bench) {
	return func(b *bench) { b.against("LogGOPSim", b.commlab(w, oneCore), b.logGOPS(w).simulating) }
}

func (b *bench) print(measured, ratio string) {
	if b.err == nil {
		fmt.Printf("| %s | %s | %s |\n", b.row, measured, ratio)
	}
}

// against compares CPU time and memory with a peer's, which may be missing.
func (b *bench) against(name string, own, peer cost) {
	measured := fmt.Sprintf("%.2f s, %.0f MiB", own.cpu, own.memory/mebibyte)
	if peer.cpu == 0 {
		b.print(measured+"; "+name+" is not here", "")
		return
	}
	b.print(fmt.Sprintf("%s; %s %.1f s, %.0f MiB", measured, name, peer.cpu, peer.memory/mebibyte), fmt.Sprintf("%.1f× as fast", peer.cpu/own.cpu))
}

func (b *bench) ratio(measured string, ratio float64) {
	b.print(measured, fmt.Sprintf("%.2f×", ratio))
}

func (b *bench) growth(ten, hundred cost) {
	b.ratio(fmt.Sprintf("100 steps %.2f s, 10 steps %.2f s", hundred.cpu, ten.cpu), hundred.cpu/ten.cpu)
}

func (b *bench) perMessage(what string, own, base cost) {
	x, y := own.cpu/own.messages()*1e9, base.cpu/base.messages()*1e9
	b.ratio(fmt.Sprintf("%s: %.0f and %.0f ns a message", what, x, y), x/y)
}

func (b *bench) alone(what string, own cost) {
	b.print(fmt.Sprintf("%s: %.0f s, %.2f GiB", what, own.cpu, own.memory/gibibyte), "")
}

// speedUp takes the median of several rounds, as the machine's speed drifts between them.
// Each also times two copies on a core each, as two virtual cores are often worth less than two.
func (b *bench) speedUp(what string, args ...string) {
	type round struct{ one, two, copies float64 }
	rounds := make([]round, 2*b.repeat+1)
	for i := range rounds {
		one, two := b.fastest(1, oneCore, args...), b.fastest(1, twoCores, args...)
		if one.output != two.output {
			b.fail(fmt.Errorf("%s printed different things on one core and on two", what))
		}
		rounds[i] = round{one.wall, two.wall, b.twoCopies(args...)}
	}
	slices.SortFunc(rounds, func(a, b round) int { return cmp.Compare(a.one/a.two, b.one/b.two) })
	r := rounds[b.repeat]
	measured := fmt.Sprintf("%s: %.2f s on one core, %.2f s on two; two copies at once %.2f s", what, r.one, r.two, r.copies)
	b.ratio(measured, r.one/r.two)
}

func (b *bench) quick(what string, own cost) {
	b.print(fmt.Sprintf("%s: %.0f ms", what, own.wall*1e3), "")
}
