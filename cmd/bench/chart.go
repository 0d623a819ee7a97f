package main

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
)

// panel is bars under a title.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	name string
	time samples
	ours bool
}

// chartStyle brings its own background, since the page's theme need not be the one that the browser reports.
const chartStyle = `<style>
text { font: 14px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 16px; font-weight: 600 } text.ours { font-weight: 700 } .note { font-size: 12px; fill: #59636e }
.card { fill: #fff; stroke: #d1d9e0 } .bar { fill: #9aa4af } .bar.ours { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .note { fill: #9198a1 }
  .card { fill: #0d1117; stroke: #3d444d } .bar { fill: #656c76 } .bar.ours { fill: #4493f8 }
}
</style>`

// saveChart writes an SVG bar chart, with one scale for all panels.
func saveChart(path, note string, panels []panel) error {
	const width, margin, barsLeft, longestBar, rowHeight = 720, 20, 170, 460, 26
	var longest float64
	for _, p := range panels {
		for _, b := range p.bars {
			longest = max(longest, b.time.median().Seconds())
		}
	}
	var body strings.Builder
	text := func(class, anchor string, x, y int, content string) {
		fmt.Fprintf(&body, "<text class=%q text-anchor=%q x=\"%d\" y=\"%d\">%s</text>\n", class, anchor, x, y, html.EscapeString(content))
	}
	y := margin
	for _, p := range panels {
		text("title", "start", margin, y+14, p.title)
		y += rowHeight + 2
		for _, b := range p.bars {
			class := "other"
			if b.ours {
				class = "ours"
			}
			length := max(2, int(longestBar*b.time.median().Seconds()/longest))
			text(class, "end", barsLeft-10, y+14, b.name)
			fmt.Fprintf(&body, "<rect class=\"bar %s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"18\" rx=\"2\"/>\n", class, barsLeft, y, length)
			text(class, "start", barsLeft+length+8, y+14, fmt.Sprintf("%.2f s", b.time.median().Seconds()))
			y += rowHeight
		}
		y += margin / 2
	}
	text("note", "start", margin, y+10, note)
	height := y + 10 + margin
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>%[3]s</title>
%[4]s
<rect class="card" x="0.5" y="0.5" width="%[5]d" height="%[6]d" rx="6"/>
%[7]s</svg>
`, width, height, html.EscapeString(note), chartStyle, width-1, height-1, &body)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(svg), 0o666)
}
