graph [
  node [
    id 0
    label "ann"
    prediction 0.35954261332131005
  ]
  node [
    id 1
    label "bob"
    prediction 0.36978108231036017
  ]
  node [
    id 2
    label "Zo&#235;"
    prediction 0.11324093116251006
  ]
  node [
    id 3
    label "007"
    prediction 0.08967837714255551
  ]
  node [
    id 4
    label "=sum"
    prediction 0.06775699606326416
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
