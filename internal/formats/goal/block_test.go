package goal

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "commlab/internal/seeded"
)

func describe(g *graph) string { return fmt.Sprint(*g.shape, g.peers, g.tags, g.amounts) }

// Each block is the one before with a few lines changed, which is when remembering could go wrong.
func TestABlockReadsAsIfItWereAlone(t *testing.T) {
	line := rapid.StringMatching(`([abc]: )?(calc [12]|recv 1b from (-1|[0-4]|01|10)?( tag [01])?)( cpu 1| // note)?|[abc] i?requires [abc]`)
	peer := regexp.MustCompile(`(to|from) [-0-9]*`)
	parseBlocks := func(blocks ...[]string) (*Schedule, error) {
		text := "num_ranks 4\n"
		for rank := range 4 {
			lines := []string{"calc 1"}
			if rank < len(blocks) {
				lines = blocks[rank]
			}
			text += fmt.Sprintf("rank %d {\n%s\n}\n", rank, strings.Join(lines, "\n"))
		}
		return parse("test.goal", strings.NewReader(text))
	}
	rapid.Check(t, func(t *rapid.T) {
		var blocks [][]string
		lines := []string{"a: calc 1", "b: send 1b to 2 tag 1", "b requires a", "c: recv 1b from 3", "c requires a", "c irequires b"}
		for rank := range 4 {
			lines = slices.Clone(lines)
			for range rapid.IntRange(0, 2).Draw(t, "changes") {
				at := rapid.IntRange(0, len(lines)-1).Draw(t, "place")
				switch rapid.IntRange(0, 2).Draw(t, "change") {
				case 0:
					lines[at], lines[at/2] = lines[at/2], lines[at]
				case 1:
					lines[at] = peer.ReplaceAllString(lines[at], "${1} "+rapid.SampledFrom([]string{"0", "1", "03", "-1", "4", "10", ""}).Draw(t, "peer"))
				default:
					lines = slices.Insert(lines, at, line.Draw(t, "line"))
				}
			}
			blocks = append(blocks, lines)
			alone, errAlone := parseBlocks(lines)
			together, err := parseBlocks(blocks...)
			if (err == nil) != (errAlone == nil) {
				t.Fatalf("%q gives %v, but its last block alone %v", blocks, err, errAlone)
			}
			if err != nil {
				return
			}
			if got, want := describe(together.ranks[rank]), describe(alone.ranks[0]); got != want {
				t.Fatalf("the last block of %q is %s, want %s", blocks, got, want)
			}
		}
	})
}
