graph [
  node [
    id 0
    label "ann"
    age 20
    prediction "Mr. Hi"
    prediction_confidence 1.0
    prediction_score_minus_1 0.0
    prediction_score_Mr_Hi 1.0
  ]
  node [
    id 1
    label "bob"
    age 21
    prediction "Mr. Hi"
    prediction_confidence 0.918918918918919
    prediction_score_minus_1 0.08108108108108109
    prediction_score_Mr_Hi 0.918918918918919
  ]
  node [
    id 2
    label "Zo&#235;"
    age 22
    prediction "Mr. Hi"
    prediction_confidence 0.7567567567567568
    prediction_score_minus_1 0.24324324324324326
    prediction_score_Mr_Hi 0.7567567567567568
  ]
  node [
    id 3
    label "007"
    age 23
    prediction "-1"
    prediction_confidence 0.8918918918918919
    prediction_score_minus_1 0.8918918918918919
    prediction_score_Mr_Hi 0.1081081081081081
  ]
  node [
    id 4
    label "=sum"
    age 24
    prediction "-1"
    prediction_confidence 1.0
    prediction_score_minus_1 1.0
    prediction_score_Mr_Hi 0.0
  ]
  node [
    id 5
    label "alone"
    age 25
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
    weight 0.25
  ]
  edge [
    source 3
    target 4
    weight 1.5
  ]
]
