module example.com/myrunnel

go 1.26.0

require github.com/runnel-log/runnel v0.0.0

// runnel is built from a clone. In a module of your own, put the path of yours here.
replace github.com/runnel-log/runnel => ../..
