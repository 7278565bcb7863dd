"""The report's style sheet, for screen and paper."""

STYLE = """
@page { margin: 16mm; }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
html { background: #f4f5f8; color: #1d2129; color-scheme: light;
  font: 15px/1.5 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; }
body { max-width: 920px; margin: 32px auto; padding: 40px 48px; background: #fff;
  border: 1px solid #e1e4ea; border-radius: 10px; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.8rem; line-height: 1.2; }
h2 { margin: 2.2rem 0 .8rem; padding-bottom: .3rem; font-size: 1.15rem;
  border-bottom: 1px solid #e1e4ea; break-after: avoid; }
p { margin: .6rem 0; }
.brand { margin: 0 0 .3rem; color: #4f56d6; font-size: .8rem; font-weight: 600;
  letter-spacing: .08em; text-transform: uppercase; }
.note, figcaption { color: #606775; font-size: .87rem; }
.good, .warning, .bad { padding: .55rem .9rem; border-left: 4px solid; border-radius: 4px; }
.good { border-color: #1a7f4b; background: #e8f6ee; }
.warning { border-color: #a86400; background: #fdf3df; }
.bad { border-color: #c22f2f; background: #fdeaea; }
div.good, div.warning, div.bad { margin: .6rem 0; break-inside: avoid; }
.tiles { display: grid; grid-template-columns: repeat(4, 1fr); gap: 12px; margin: 1.2rem 0; }
.tiles div { padding: .6rem .9rem; border: 1px solid #e1e4ea; border-radius: 8px; }
.tiles b { display: block; font-size: 1.35rem; }
pre { margin: .6rem 0; padding: .9rem 1.1rem; background: #f4f5f8; border-radius: 8px;
  font: .9rem/1.55 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  white-space: pre-wrap; }
pre span { display: block; padding-left: 12ch; text-indent: -12ch; }
pre b { color: #4f56d6; }
table { width: 100%; margin: .8rem 0; border-collapse: collapse; font-size: .9rem;
  font-variant-numeric: tabular-nums; break-inside: avoid; }
th, td { padding: .28rem .6rem; text-align: left; border-bottom: 1px solid #eceef3; }
table:not(.facts, .words) { overflow-wrap: break-word; }
th { color: #606775; font-weight: 600; border-color: #ccd0d9; }
.numbers :is(th, td):not(:first-child) { text-align: right; }
.words :is(th, td):not(:first-child) { width: 15%; text-align: right; white-space: nowrap; }
.facts td:first-child { width: 26%; color: #606775; }
.hashes td:last-child { font: .74rem ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  overflow-wrap: anywhere; }
ul { margin: .6rem 0; padding-left: 1.3rem; }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 24px; break-inside: avoid; }
figure { margin: .8rem 0; break-inside: avoid; }
figure > svg { display: block; width: 100%; height: auto; }
@media screen and (max-width: 720px) {
  body { margin: 0; padding: 20px; border: 0; }
  .pair { grid-template-columns: 1fr; }
  .tiles { grid-template-columns: 1fr 1fr; }
}
@media print {
  html { background: none; font-size: 10pt; }
  body { max-width: none; margin: 0; padding: 0 1px; border: 0; }
  h2 { margin-top: 1.4rem; }
  h2 + p, p:has(+ table) { break-after: avoid; }
  pre, .facts { break-inside: avoid; }
}
"""
