graph [
  node [
    id 0
    label "ann"
    prediction "Mr. Hi|judo"
    prediction_score_Mr_Hi 1.0
    prediction_score_judo 1.0
  ]
  node [
    id 1
    label "bob"
    prediction "Mr. Hi|judo"
    prediction_score_Mr_Hi 0.8571428571428571
    prediction_score_judo 1.0
  ]
  node [
    id 2
    label "Zo&#235;"
    prediction "Mr. Hi|judo"
    prediction_score_Mr_Hi 0.5714285714285714
    prediction_score_judo 1.0
  ]
  node [
    id 3
    label "007"
    prediction "judo"
    prediction_score_Mr_Hi 0.0
    prediction_score_judo 1.0
  ]
  node [
    id 4
    label "=sum"
    prediction ""
    prediction_score_Mr_Hi 0.0
    prediction_score_judo 0.0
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
