# Model-written, model-labelled answers from JSON records. The marks are as in questions.yaml.
- sources:
  - '{"name": "Copper Kettle", "address": "22 Mill Rd", "city": "Goleta", "state": "CA", "categories": "Breakfast & Brunch, Cafes, Bakeries", "hours": {"Monday": "7:0-14:0", "Saturday": "8:0-15:0"}, "attributes": {"BusinessParking": {"lot": true, "valet": false}, "OutdoorSeating": true, "WiFi": "free", "RestaurantsTakeOut": true, "RestaurantsGoodForGroups": true, "Music": null, "Ambience": {"casual": true, "romantic": false}}, "business_stars": 4.5, "review_info": [{"review_stars": 5, "review_text": "Best cinnamon rolls in town and the staff are so sweet. Will be back!"}, {"review_stars": 3, "review_text": "Good omelet but we waited 40 minutes for a table. Kind of pricey."}]}'
  answers:
  - "Copper Kettle is a well-regarded cafe and bakery situated at 22 Mill Rd in Goleta, California, specializing in breakfast and brunch. The establishment boasts a casual atmosphere and provides amenities such as outdoor seating, complimentary WiFi, and a parking lot. It is suitable for groups, and takeout is available.{{ The menu caters to vegan and gluten-free diets, using organic ingredients from nearby farms.}} With an overall rating of 4.5 stars, it has received mostly positive feedback. Customers have praised the cinnamon rolls and friendly service, although one reviewer mentioned long wait times and high prices."
  - "According to the data, this local business operates in the mornings and early afternoons. Patrons speak highly of its baked goods{{, its cozy fireplace and its hand-roasted espresso}}. Overall, it seems to be a popular spot for those seeking a relaxed meal."
- sources:
  - '{"name": "Lotus Garden", "city": "Reno", "state": "NV", "categories": "Thai, Noodles, Restaurants", "attributes": {"RestaurantsReservations": true, "RestaurantsDelivery": true, "Alcohol": "beer_and_wine", "NoiseLevel": "quiet"}, "business_stars": 3.0, "review_info": [{"review_stars": 1, "review_text": "Order was wrong twice and the manager was rude about it. Never again."}, {"review_stars": 4, "review_text": "Green curry is delicious, huge portions. Dining room could use an update."}, {"review_stars": 4, "review_text": "Cheap lunch special, in and out fast."}]}'
  answers:
  - "Lotus Garden is a Thai eatery in Reno, Nevada, with an average score of 3 stars. It accepts reservations, offers delivery, and serves beer and wine in a quiet setting. Opinions among diners are divided. Some enjoyed the flavorful curry, generous servings, and affordable, speedy lunches, while another guest reported incorrect orders and unprofessional management{{, as well as dirty restrooms and a bout of food poisoning}}. One person felt that the interior looks dated.{{ The restaurant has been run by the same family for generations and hosts karaoke nights.}}"
- sources:
  - '{"location": "Leeds", "current": {"temp_c": 11, "condition": "light rain", "wind_kph": 24, "humidity": 88}, "forecast": [{"day": "tomorrow", "max_c": 14, "min_c": 6, "condition": "sunny intervals"}]}'
  question: What's the weather like in Leeds?
  answers:
  - "Right now it's 11°C in Leeds with some light rain, and the wind is blowing at 24 kph. Tomorrow looks brighter, with sunny spells and temperatures ranging from a low of 6 to a high of 14.{{ A flood warning is in force along the river, and trains are likely to be disrupted.}}"
  - "It is currently rainy and quite humid.{{ Pollen counts are high and fog will settle overnight.}}"
- sources:
  - '{"ticket": 5521, "status": "in_progress", "priority": "high", "assignee": "Dana Wu", "subject": "Cannot export invoices", "last_update": "Reproduced. Fix is in review.", "sla_hours": 24}'
  question: any news on my ticket?
  answers:
  - "Your ticket about exporting invoices is being worked on by Dana Wu and has been marked as high priority. The team was able to reproduce the problem, and a fix is now being reviewed.{{ In the meantime, clearing your browser cookies or switching to the desktop client should help.}}"
  - "It's still in progress.{{ The bug came from a database migration, and you'll be credited for the downtime.}}"
- sources:
  - '[{"flight": "QX210", "from": "Oslo", "to": "Rome", "departs": "08:15", "stops": 0, "price_eur": 189, "bags_included": 1}, {"flight": "QX388", "from": "Oslo", "to": "Rome", "departs": "13:40", "stops": 1, "price_eur": 124, "bags_included": 0}]'
  question: find me a flight to Rome
  answers:
  - "I found two options for you. QX210 is a direct flight leaving Oslo at 08:15 and costs 189 euros, with a bag included. The cheaper choice is QX388 at 124 euros, which leaves in the afternoon and makes one stop.{{ Both serve a hot meal and have extra legroom seats with power outlets.}}"
- sources:
  - '{"sku": "TL-40", "title": "Summit two-person tent", "in_stock": true, "stock": 6, "price": 219.0, "weight_kg": 1.9, "material": "ripstop nylon", "colors": ["green", "orange"], "rating": 4.6, "return_days": 30}'
  question: tell me about the Summit tent
  answers:
  - "The Summit is a tent for two people, made of ripstop nylon and weighing just 1.9 kg. It sells for $219 and comes in either green or orange. Buyers have rated it 4.6, and we currently have 6 available.{{ Its aluminium poles and taped seams stand up to snow and gales.}} You can send it back within 30 days."
  - "Yes, it's in stock and you can choose between two colors.{{ It ships with a footprint, stakes and a lifetime guarantee.}}"
- sources:
  - '{"account": "checking", "balance": 1842.17, "currency": "USD", "transactions": [{"merchant": "Greenway Market", "amount": -64.2, "category": "groceries"}, {"merchant": "Payroll", "amount": 2100, "category": "income"}, {"merchant": "Streamly", "amount": -12.99, "category": "subscription", "pending": true}]}'
  question: what's my balance
  answers:
  - "You have $1,842.17 in your checking account. Recent activity shows a $2,100 paycheck coming in and $64.20 spent on groceries at Greenway Market. A subscription charge from Streamly hasn't cleared yet.{{ Your mortgage is due soon, and overdraft protection is switched on.}}"
- sources:
  - '{"hotel": "Harbor View Inn", "stars": 3, "amenities": ["pool", "breakfast", "parking"], "check_in": "15:00", "pets_allowed": true, "distance_to_beach_m": 200, "reviews": [{"text": "Clean rooms, thin walls."}, {"text": "Front desk went out of their way for us."}]}'
  answers:
  - "Harbor View Inn is a three-star property just 200 meters from the beach. Guests have access to a swimming pool, breakfast, and parking{{, plus a spa, a rooftop bar and an airport shuttle}}, and pets are welcome. Visitors appreciated the cleanliness and the helpful reception staff, but one noted that the walls are thin."
- sources:
  - '{"订单号": "20931", "状态": "运输中", "承运商": "顺丰", "商品": [{"名称": "无线耳机", "数量": 1, "单价": 299}], "预计送达": "周五", "收货方式": "快递柜"}'
  question: 我的订单到哪了？
  answers:
  - "您购买的无线耳机已经发出，目前正由顺丰配送，预计周五就能送到，届时会放入快递柜。{{由于暴雨导致高速封路，包裹在中转站有所滞留。}}"
  - "订单还在路上，商品价格为299元。{{随单附赠保护套和充电线。}}"
- sources:
  - '{"店名": "老街面馆", "评分": 4.3, "人均": 32, "菜系": "面食", "外卖": true, "评论": ["牛肉面汤很浓，分量足", "中午排队太久，店里有点挤", "老板人很热情"]}'
  answers:
  - "老街面馆是一家主营面食的餐厅，评分为4.3，人均消费32元，并提供外卖服务。顾客普遍称赞牛肉面汤头浓郁、量大，店主待客热情，但也有人反映午间等位时间较长、空间比较拥挤。{{该店已传承数代，曾登上美食纪录片，门口还设有停车场。}}"
- sources:
  - '{"name": "Barrel House", "address": "905 Pine St", "city": "Tampa", "state": "FL", "categories": "Breweries, Pubs, Burgers, Nightlife", "hours": {"Tuesday": "16:0-23:0", "Friday": "12:0-23:0", "Sunday": "12:0-20:0"}, "attributes": {"BusinessParking": {"street": true, "garage": false}, "RestaurantsReservations": false, "OutdoorSeating": true, "WiFi": "free", "RestaurantsTakeOut": true, "RestaurantsGoodForGroups": true, "Music": null, "Ambience": {"hipster": false, "casual": true}}, "business_stars": 4.0, "review_info": [{"review_stars": 5.0, "review_text": "Great selection of beers on tap and the bartender let us sample a few. The patio is dog friendly."}, {"review_stars": 2.0, "review_text": "Burger came out dry and it was so loud we could not talk. Service was slow."}, {"review_stars": 4.0, "review_text": "Fun trivia night. Fries are amazing."}]}'
  answers:
  - "Barrel House is a brewery and pub located at 905 Pine St in Tampa, Florida. The business has a rating of 4 stars based on customer reviews. It offers outdoor seating, free WiFi and takeout, and is good for groups, but it does not take reservations. Street parking is available. The ambience is described as casual{{, with rustic decor, pool tables and big screens for sports}}. Reviewers have highlighted the wide selection of beers, the dog-friendly patio and the trivia night. However, some customers have expressed disappointment with the slow service and the noise level. Overall, Barrel House appears to be a good choice for those looking for a laid-back place to enjoy a drink."
  - "Based on the provided structured data, Barrel House is a local establishment that serves beer and burgers. Its hours of operation vary throughout the week. The reviews indicate a mixed experience, with one customer praising the fries and another criticizing the dry burger.{{ The owners have responded to complaints by hiring a new chef and expanding the kitchen.}}"
- sources:
  - '{"name": "Marisol Bakery", "city": "Tucson", "state": "AZ", "categories": "Bakeries, Desserts, Coffee & Tea", "hours": {"Monday": "6:0-17:0", "Tuesday": "6:0-17:0", "Saturday": "7:0-13:0"}, "attributes": {"BusinessParking": {"lot": true}, "OutdoorSeating": false, "WiFi": "no", "RestaurantsTakeOut": true}, "business_stars": 4.5, "review_info": [{"review_stars": 5.0, "review_text": "Ordered a birthday cake and everyone loved it. Moist and not too sweet."}, {"review_stars": 5.0, "review_text": "Get there early, the croissants sell out. Owner is lovely."}, {"review_stars": 3.0, "review_text": "Coffee is just ok and there is nowhere to sit."}]}'
  answers:
  - "Marisol Bakery is a highly rated bakery in Tucson, Arizona, offering a variety of desserts, coffee and tea. It opens at 6 AM on Monday and Tuesday and keeps shorter hours on Saturday. The shop provides takeout and has a parking lot, though there is no outdoor seating or WiFi. Customers rave about the cakes and croissants{{, the homemade tamales and the seasonal pies}} and appreciate the welcoming owner. One reviewer found the coffee average and noted the lack of seating.{{ Wedding catering and baking classes can be booked online.}} In general, the feedback suggests that it is worth a visit."
- sources:
  - '{"name": "Tony''s Slice", "city": "Boise", "state": "ID", "categories": "Pizza, Italian, Sandwiches", "attributes": {"RestaurantsDelivery": true, "RestaurantsGoodForGroups": true, "Ambience": {"casual": true}}, "business_stars": 2.5, "review_info": [{"review_stars": 1.0, "review_text": "Delivery took two hours and the pizza was cold. Nobody picks up the phone."}, {"review_stars": 4.0, "review_text": "Thin crust is legit and it is open late. Good value."}, {"review_stars": 2.0, "review_text": "Sticky tables, cashier seemed annoyed."}]}'
  answers:
  - "Tony's Slice is a casual Italian restaurant in Boise that specializes in pizza and sandwiches. It has an average rating of 2.5 stars, reflecting mixed reviews. While one patron enjoyed the thin crust and considered it good value, others complained about delayed delivery, cold food, unclean tables and unfriendly staff.{{ Several mentioned being overcharged and finding hair in their salads.}} The restaurant is suitable for groups{{ and has an arcade and a buffet for children}}. Potential customers should take these experiences into account."
- sources:
  - '{"repo": "atlas", "pull_request": 412, "title": "Retry failed uploads", "author": "mkim", "state": "open", "checks": {"lint": "passed", "tests": "failed"}, "reviewers": ["jlee"], "comments": [{"user": "jlee", "body": "Please add a limit on the number of retries."}]}'
  question: what is the state of PR 412?
  answers:
  - "Pull request 412, which retries failed uploads, is still open. Linting passed, but the tests are failing{{ because of a timeout in the storage mock}}. The reviewer has asked for a limit on the number of retries.{{ The branch also has merge conflicts and must be rebased.}}"
- sources:
  - '{"城市": "临江", "天气": "多云转小雨", "最高气温": 22, "最低气温": 15, "风力": "东风3级", "空气质量": "良", "提示": "傍晚有雨，出门带伞"}'
  question: 今天天气怎么样？
  answers:
  - "临江今天多云转小雨，气温在15到22度之间，吹东风，空气质量良好。{{紫外线较强，早晨江面有大雾，轮渡可能停航。}}傍晚会下雨，出门记得带把伞。"
