graph [
  node [
    id 0
    label "ann"
    prediction -1.5
  ]
  node [
    id 1
    label "bob"
    prediction -0.30000000000000027
  ]
  node [
    id 2
    label "Zo&#235;"
    prediction 2.0999999999999996
  ]
  node [
    id 3
    label "007"
    prediction 6.9
  ]
  node [
    id 4
    label "=sum"
    prediction 7.5
  ]
  node [
    id 5
    label "alone"
  ]
  edge [
    source 0
    target 1
    weight 2.0
  ]
  edge [
    source 1
    target 2
    weight 1.0
  ]
  edge [
    source 2
    target 3
    weight 0.5
  ]
  edge [
    source 3
    target 4
    weight 4.0
  ]
]
