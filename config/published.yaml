# What Peiris, Roshchina and Sukhorukova print in "Deep Learning with Nonsmooth Objectives":
# test accuracy in percent, and confusion matrices with the actual class in rows. These values
# are shown beside ours and never reach a model. `split` is our reading of each table's rows of
# HandOutlines. Tables 8-10 print no matrices; we could not read the baseline's in Tables 1-3.
table_01:
  number: 1
  split: {}
  baseline: {accuracy: 89.7}
  uniform: {accuracy: 60.54, confusion: [[77, 56], [90, 147]]}
table_02:
  number: 2
  split: {swap: true}
  baseline: {accuracy: 84.5}
  uniform: {accuracy: 66.7, confusion: [[195, 167], [166, 472]]}
table_03:
  number: 3
  split: {swap: true, first_per_class: [10, 10]}
  baseline: {accuracy: 83.9}
  uniform: {accuracy: 70.6, confusion: [[188, 174], [120, 518]]}
table_04:
  number: 4
  split: {swap: true, first_per_class: [35, 5]}
  baseline: {accuracy: 74.6, confusion: [[116, 246], [8, 630]]}
  uniform: {accuracy: 66.5, confusion: [[128, 234], [101, 537]]}
table_05:
  number: 5
  split: {swap: true, first_per_class: [5, 35]}
  baseline: {accuracy: 64.3, confusion: [[296, 66], [291, 347]]}
  uniform: {accuracy: 69.5, confusion: [[193, 169], [136, 502]]}
table_06:
  number: 6
  split: {swap: true, first_per_class: [18, 2]}
  baseline: {accuracy: 68.6, confusion: [[65, 297], [17, 621]]}
  uniform: {accuracy: 63.3, confusion: [[91, 271], [96, 542]]}
table_07:
  number: 7
  split: {swap: true, first_per_class: [2, 18]}
  baseline: {accuracy: 39.5, confusion: [[338, 24], [582, 56]]}
  uniform: {accuracy: 56.6, confusion: [[267, 95], [339, 299]]}
table_08:
  number: 8
  split: {swap: true, random: 100, repeats: 10}
  baseline: {accuracy: 56.94}
  uniform: {accuracy: 73.19}
table_09:
  number: 9
  split: {swap: true, random: 50, repeats: 10}
  baseline: {accuracy: 57.08}
  uniform: {accuracy: 71.58}
table_10:
  number: 10
  split: {swap: true, random: 20, repeats: 10}
  rows_in_caption: 100
  baseline: {accuracy: 56.57}
  uniform: {accuracy: 69.21}
table_11:
  number: 11
  split: {swap: true, prune: {count: 46}}
  baseline: {accuracy: 57.3, confusion: [[81, 281], [143, 495]]}
  uniform: {accuracy: 71.0, confusion: [[216, 146], [144, 494]]}
table_12:
  number: 12
  split: {swap: true, prune: {count: 181}}
  baseline: {accuracy: 57.1, confusion: [[92, 270], [159, 479]]}
  uniform: {accuracy: 72.4, confusion: [[235, 127], [149, 489]]}
