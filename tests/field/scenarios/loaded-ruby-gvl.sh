# shellcheck shell=bash
# Truth: render_chart (/chart) computes for long, and puma's other threads wait for the GVL.
start_puma -t 8:8 <<'R'
def render_chart = (1..2_500_000).sum { |point| point * point % 7 }
run ->(env) { [200, {}, [(env['PATH_INFO'] == '/chart' ? render_chart : 0).to_s]] }
R
visitors "$APP" 6 60 40:/page/@ /chart
sleep 1.5
observe
expect victim='puma.*' ms=60 by_name='puma.*' says=render_chart
