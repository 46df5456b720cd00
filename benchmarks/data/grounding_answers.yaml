# Model-written, model-labelled answers, for the kinds that the public data lacks.
# Each entry gives two answers: {{unsupported|supported}} marks where they differ.
questions:
- question: how long to boil corn on the cob
  sources:
  - Bring a large pot of water to a boil. Husk the corn and pull off the silk. Drop the ears in, cover the pot and return to a boil. Cook 5 to 7 minutes, until kernels are tender. Don't salt the water, it toughens the corn.
  - Fresh picked sweet corn needs as little as 3 minutes. Older ears can take up to 10. Some cooks add a tablespoon of sugar to the pot. Remove with tongs and serve with butter.
  - Frozen corn on the cob goes straight in the pot, no thawing. Allow 8 minutes or so after the water comes back up.
  answers:
  - "Corn on the cob should generally be boiled for five to seven minutes, or until the kernels become tender. However, the exact time varies with freshness: freshly picked corn may be ready in just 3 minutes, whereas older corn might require up to 10 minutes. Frozen cobs take about 8 minutes once the water has returned to a boil.{{ Overcooking breaks down the starch and leaves the corn chewy and bland.}}"
  - "Sure! Based on the given passages, here's how to boil corn on the cob:\n\n1. Fill a large pot with water and bring it to a rolling boil. Avoid adding salt, as this can make the corn tough.\n2. Remove the husks and silk from the corn.{{ Rinse each ear under cold running water and trim the stalk with a sharp knife.}}\n3. Carefully place the ears into the boiling water and cover with a lid.\n4. Cook for 5-7 minutes (passage 1).\n5. Use tongs to take the corn out{{, let it rest on a paper towel for 2 minutes, and season with pepper, paprika or lime juice| and serve it hot with butter}}.\n\nI hope this helps! Let me know if you have any other questions."
- question: what is the difference between a will and a living trust
  sources:
  - A will goes into effect only after you die, while a trust takes effect as soon as you create it. A will directs who receives your property and appoints a legal representative to carry out your wishes.
  - A will passes through probate. That means a court oversees the administration and it becomes part of the public record. A trust passes outside of probate, which can save time and money, and can remain private.
  - A will lets you name a guardian for children and specify funeral arrangements, a trust does not. On the other hand a trust can be used to plan for disability. A trust covers only property that has been transferred to it.
  answers:
  - "The main differences between a will and a living trust concern timing, probate and scope. A will only becomes effective upon death, whereas a living trust is active from the moment it is established. Wills must go through court-supervised probate, making them publicly accessible, while trusts bypass this process, offering greater privacy and potentially lowering costs. Additionally, a will allows a person to designate guardians for their children, which a trust cannot do.{{ Trusts are also harder to contest and shield assets from creditors and estate taxes.}}"
  - "Based on the provided passages, there are several key distinctions between the two estate planning tools:\n\n* **Effective date:** A will takes effect after the individual passes away, while a trust starts immediately.\n* **Probate:** A will is subject to probate{{, which typically lasts 6 to 18 months and consumes about 4% of the estate}}. A trust avoids it.\n* **Privacy:** A will becomes a public document, but a trust stays confidential.\n* **Assets covered:** A trust applies only to assets that have been placed in it.\n\nOverall, both documents serve different purposes, and the best choice depends on your personal circumstances and goals."
- question: symptoms of low potassium
  sources:
  - Low potassium (hypokalemia) refers to a lower than normal potassium level in your bloodstream. Normally your level is 3.6 to 5.2 millimoles per liter. A very low level (less than 2.5) can be life-threatening and requires urgent medical attention.
  - Symptoms may include weakness, fatigue, muscle cramps, constipation. Abnormal heart rhythms are the most worrisome complication, particularly in people with underlying heart disease.
  - The most common cause is excessive loss in urine due to water pills (diuretics). Vomiting or diarrhea can also result in loss from the digestive tract. In most cases it's found by a blood test done because of an illness.
  answers:
  - "Low potassium, also known as hypokalemia, can cause weakness, tiredness, muscle cramping{{, tingling or numbness in the limbs, excessive thirst, confusion, depression}} and constipation. In more serious cases it can lead to an irregular heartbeat, especially among individuals with pre-existing heart conditions. Extremely low levels are potentially fatal and need immediate treatment."
  - "According to passage 2, the symptoms of low potassium are:\n\n1. Weakness{{: Potassium helps nerves send signals, so a shortage makes contractions feeble.}}\n2. Fatigue{{: Cells cannot use nutrients properly, leaving you drained.}}\n3. Muscle cramps\n4. Constipation{{: The intestines slow down, which also causes bloating.}}\n5. Abnormal heart rhythms\n\nIt's important to note that a level below 2.5 millimoles per liter can be life-threatening. If you are experiencing any of these symptoms, it is best to consult a healthcare professional for proper diagnosis and treatment."
- question: how to take a screenshot on a chromebook
  sources:
  - To capture the whole screen press Ctrl + Show windows. The Show windows key looks like a rectangle with two lines on its right and sits in the top row.
  - For a partial shot press Shift + Ctrl + Show windows, then click and drag the crosshair over the area you want. A notification appears at bottom right. Click it to open.
  - Screenshots are saved as PNG to the Downloads folder in the Files app. They aren't backed up to Google Drive. On a tablet press Power + Volume down.
  answers:
  - "To take a screenshot on a Chromebook, follow these steps:\n\nStep 1: Locate the Show windows key on the top row of your keyboard.\nStep 2: For a full-screen capture, hold down Ctrl and press that key.\nStep 3: To capture only a portion, hold Shift as well, then drag to select the desired region.\nStep 4: Find the image in your Downloads folder{{, where it is automatically backed up to Google Drive}}.\n\nThat's it! By following these simple steps, you should be able to capture your screen easily."
  - "You can press Ctrl + Show windows for the entire screen, or Shift + Ctrl + Show windows for a section of it. If you're using a tablet, press the Power and Volume down buttons simultaneously. The picture is stored as a PNG file in Downloads.{{ With an external keyboard, use Ctrl + F5 instead, or install an extension such as Lightshot from the Chrome Web Store.}}"
- question: why did the roman republic fall
  sources:
  - By the first century BC, soldiers were more loyal to their generals than to the Senate, since it was the generals who got them land and pay. Sulla marched on Rome in 88 BC, setting a precedent.
  - Wealth from conquest flowed to a few families, who bought up small farms and worked them with slaves. Landless citizens crowded into the city. The Gracchi brothers tried land reform and both were killed.
  - Caesar crossed the Rubicon in 49 BC and was made dictator for life. His murder set off more civil wars, from which Octavian emerged as sole ruler in 27 BC.
  answers:
  - "The Roman Republic collapsed due to a combination of military, economic and political factors. Armies shifted their allegiance from the Senate to individual commanders, who rewarded them with land and money. Meanwhile, growing inequality displaced small farmers, and attempts at reform by the Gracchi ended in violence. Finally, Caesar's dictatorship and assassination{{ by Brutus and Cassius on the Ides of March}} triggered further civil wars, which ended with Octavian taking sole power in 27 BC."
  - "Based on the passages, the Republic fell for three reasons. First, soldiers were loyal to generals rather than the state, as shown by Sulla's march on Rome. Second, the riches of conquest were concentrated in the hands of a few, leaving many citizens without land. Third, repeated civil wars destroyed the old system.{{ Corruption and bribery in elections were rampant, and barbarian invasions along the frontier drained the treasury and caused inflation.}} Together, these pressures paved the way for one-man rule."
- question: average cost to replace a water heater
  sources:
  - Homeowners report paying between $767 and $1,447 to replace a water heater, with a national average of $1,089 including the unit and labor.
  - Tankless models run $1,000 to $3,000 installed but last 20 years, about twice as long as tank units. Plumbers charge $45 to $150 an hour and the job takes 2 to 3 hours.
  - Permits may be required in your area. Removal of the old tank can add to the bill. Get at least three quotes.
  answers:
  - "Replacing a water heater costs roughly $1,100 on average, with most people spending from $767 to $1,447, including equipment and installation. Tankless versions are more expensive, ranging from $1,000 to {{$4,500|$3,000}}, although they have a longer lifespan. Extra expenses such as permits and disposal of the old unit may also apply."
  - "The national average is $1,089 (Passage 1). The final price depends on several factors, including the type of heater, the plumber's hourly rate ($45-$150){{, the tank's capacity, whether it runs on gas or electricity, and any upgrades to venting or wiring needed to meet building codes}} and whether a permit is needed. It is recommended to obtain multiple quotes before making a decision."
- question: how to get rid of aphids on roses
  sources:
  - A strong spray of water from the hose knocks aphids off, and most can't climb back. Do it in the morning so leaves dry. Repeat every few days.
  - Mix 1 tablespoon of mild dish soap in a quart of water and spray both sides of leaves. Neem oil also works. Don't spray when it's over 90 degrees F.
  - Ladybugs and lacewings eat aphids. Attract them by planting dill, fennel and yarrow. Go easy on nitrogen fertilizer as aphids love soft new growth.
  answers:
  - "There are several natural ways to control aphids on rose bushes:\n\n1. Water: Blast the plants with a garden hose in the morning to dislodge the pests, repeating every few days.\n2. Soap solution: Combine one tablespoon of dish soap with a quart of water and apply it to the tops and undersides of the foliage.{{ The soap dissolves their waxy coating and dehydrates them.}}\n3. Beneficial insects: Encourage predators like ladybugs and lacewings by growing dill, fennel or yarrow nearby.\n4. Limit nitrogen fertilizer, since tender growth attracts aphids.{{\n5. Prune heavily infested stems and burn them, and bury banana peels or garlic around the base as a repellent.}}\n\nRemember to monitor your roses regularly and repeat the treatments as needed."
  - "To eliminate aphids, hose them off, or treat the leaves with soapy water or neem oil, avoiding days hotter than 90°F. You can also draw in ladybugs, which feed on them.{{ For severe infestations, apply a systemic insecticide containing imidacloprid to the soil in early spring.}}"
- question: what does the hypothalamus do
  sources:
  - The hypothalamus is an almond-sized part of the brain located below the thalamus. It links the nervous system to the endocrine system via the pituitary gland.
  - It controls body temperature, hunger, thirst, fatigue, sleep and circadian rhythms. Its job is homeostasis, keeping the body in a stable state.
  - It secretes releasing hormones that stimulate or inhibit the secretion of pituitary hormones. Damage can come from head injury, tumors or surgery.
  answers:
  - "The hypothalamus is a small brain region whose primary role is to maintain the body's internal balance, known as homeostasis. It regulates essential functions such as temperature, appetite, thirst and sleep cycles{{, as well as blood pressure, sex drive, emotions and memory}}. It also acts as a bridge between the nervous and endocrine systems by producing hormones that tell the pituitary gland to increase or reduce its own output."
  - "Based on the information provided, the hypothalamus:\n- Connects the nervous system with the endocrine system (passage 1)\n- Controls temperature, hunger, thirst and sleep (passage 2)\n- Releases hormones that act on the pituitary (passage 3){{\n- Makes oxytocin and vasopressin, which govern childbirth, lactation and water retention in the kidneys}}\n\nIn summary, it plays a vital role in keeping the body stable and functioning properly."
- question: can you freeze cooked pasta with cream sauce
  sources:
  - Cooked pasta freezes well for up to 2 months. Undercook it slightly, toss with a little olive oil and spread on a baking sheet before bagging.
  - Tomato sauce can be kept in the fridge for 3 to 4 days. Let it cool before you put it away.
  - To reheat frozen pasta, drop it in boiling water for a minute or microwave it in a covered dish.
  answers:
  - "The passages do not specifically address freezing pasta with cream sauce. They do state that plain cooked pasta can be frozen for up to two months if it is slightly undercooked and coated in oil. {{However, dairy-based sauces tend to separate and turn grainy when thawed, so whisk in a splash of milk while warming them gently on the stove.|Therefore, I am unable to give a definitive answer based on the given passages.}}"
  - "{{Yes, you can. Divide it into airtight containers, label them with the date, and thaw overnight in the refrigerator before baking at 350°F for 20 minutes.|Unable to answer based on given passages. Passage 1 discusses freezing plain pasta, passage 2 talks about refrigerating tomato sauce, and passage 3 covers reheating, but none of them mention cream sauce.}}"
- question: benefits of a roth ira
  sources:
  - With a Roth IRA you contribute money you've already paid taxes on. Your money grows tax-free and withdrawals in retirement are tax-free provided you are 59 1/2 and have had the account five years.
  - Unlike traditional IRAs there are no required minimum distributions during the owner's lifetime. Contributions (but not earnings) can be taken out any time without penalty.
  - You can keep contributing at any age as long as you have earned income. Heirs get the money income tax free. Income limits apply.
  answers:
  - "A Roth IRA offers a number of advantages for retirement savers. Investments grow without being taxed, and qualified withdrawals are also exempt from tax. Account holders are not forced to take distributions, which gives them more flexibility, and they may withdraw their original contributions whenever they like, penalty-free. There is no age limit on contributing, and beneficiaries inherit the funds without owing income tax.{{ First-time home buyers may also use up to $10,000 of earnings toward a purchase.}}"
  - "Sure, I'd be happy to help! The benefits of a Roth IRA include:\n\n1. Tax-free growth: Your money grows tax-free over time.\n2. No required minimum distributions: You can leave the money in the account for as long as you live.\n3. Easy access: Contributions can be withdrawn at any time.{{\n4. Investment choice: You can hold stocks, bonds, mutual funds and real estate, which lets you diversify your portfolio and hedge against future rate hikes.}}\n\nKeep in mind that income limits apply, so not everyone is eligible. Overall, a Roth IRA can be a valuable tool for long-term savings."
- question: how are sedimentary rocks formed
  sources:
  - Weathering breaks rock into small pieces, and erosion carries them by wind, water or ice. The bits settle in layers at the bottom of lakes and oceans. This is deposition.
  - Over millions of years the weight of upper layers presses the lower ones together (compaction). Dissolved minerals crystallize and glue the particles (cementation).
  - Examples are sandstone, shale and limestone. Fossils are most often found in these rocks.
  answers:
  - "Sedimentary rocks form through a gradual, multi-stage process. Existing rocks are first worn down into fragments, which are transported by wind, water or ice and deposited in layers. As more material accumulates, the pressure squeezes the deeper layers, and minerals bind the grains together into solid rock. Common examples include sandstone, shale{{, conglomerate, gypsum, coal}} and limestone."
  - "They are formed by weathering, erosion, deposition, compaction and cementation. Sediment settles on lake and ocean floors, is compressed over millions of years, and is then cemented by minerals{{ such as calcite, silica and iron oxide. They cover about 75% of the Earth's land surface}}."
- question: how to change a flat bike tire
  sources:
  - Open the brake, flip the quick release and take off the wheel. For the rear, shift to the smallest cog first. Let out remaining air.
  - Hook a tire lever under the bead and work around the rim. Pull out the tube. Run your fingers inside the tire to find the thorn or glass.
  - Put a little air in the new tube, insert valve first, tuck it in, and push the bead back on with thumbs. Inflate to the pressure printed on the sidewall.
  answers:
  - "Here are the steps to change a flat bike tire:\n\n1. Release the brake and remove the wheel.{{ If your bike has axle nuts, loosen them with a 15mm wrench.}}\n2. Deflate the tire completely.\n3. Pry the tire off the rim using a tire lever, and remove the inner tube.\n4. Carefully check the inside of the tire for sharp objects that caused the puncture.\n5. Partially inflate the replacement tube and fit it, starting with the valve.\n6. Reseat the tire with your thumbs and pump it up to the recommended pressure.\n7. Reattach the wheel.\n\nNote: Be sure to take your time and work safely."
  - "Take off the wheel, lever the tire off, and pull out the old tube. {{Submerge the tube in a bucket of water and watch for bubbles, roughen the hole with sandpaper, and glue on a patch. }}Feel inside the tire for debris, then install a new, slightly inflated tube, push the tire back on and inflate it to the pressure shown on the sidewall."
- question: weather in lisbon in october
  sources:
  - October in Lisbon is mild, with average highs of 22°C and lows of 15°C. Temperatures drop as the month goes on.
  - Expect around 80mm of rain across 11 days, and 7 hours of sunshine daily. The sea is 18°C.
  - Crowds thin out after summer and hotel rates fall. Pack a light jacket and umbrella.
  answers:
  - "Lisbon enjoys pleasant, mild weather in October. Daytime temperatures average 22°C (72°F), cooling to about 15°C (59°F) at night, and it gets gradually colder towards the end of the month. Rain falls on approximately {{18|eleven}} days, but visitors can still count on seven hours of sun per day. Bringing a light jacket and an umbrella is advisable."
  - "According to the passages, October in Lisbon is mild, with highs of 22°C, lows of 15°C and around 80mm of rainfall.{{ Humidity is high and strong Atlantic winds bring morning fog, making it a popular season for surfing at Cascais.}}"
- question: what does a paralegal do and how much do they earn
  sources:
  - Paralegals support lawyers by maintaining and organizing files, conducting legal research and drafting documents. They can't give legal advice or represent clients in court.
  - The median annual wage was $48,810 in May 2015. The lowest 10 percent earned less than $30,670 and the top 10 percent more than $79,010.
  - Most have an associate's degree or a certificate. They work in law firms, corporate legal departments and government agencies, mostly full time.
  answers:
  - "Paralegals assist attorneys with a range of tasks, such as managing case files, researching the law and preparing legal paperwork{{, interviewing witnesses, scheduling depositions and negotiating settlements}}. They are not permitted to offer legal advice. As of May 2015, their median yearly salary was $48,810, with the highest earners making over $79,010."
  - "A paralegal helps lawyers by organizing files, doing research and drafting documents. They are typically employed by law firms, corporations or the government. Their median pay is nearly $49,000 per year{{, and those in California and New York earn the most. Employment is projected to grow 8 percent over the next decade}}."
- question: is green tea or black tea higher in caffeine
  sources:
  - An 8 oz cup of black tea has 40 to 70 mg of caffeine, green tea 20 to 45 mg. Coffee has 95 to 200.
  - Both come from Camellia sinensis. Black tea leaves are oxidized, green are steamed or pan fired to stop oxidation.
  - Hotter water and longer steeping pull more caffeine out of the leaf. Matcha is an exception since you consume the whole leaf.
  answers:
  - "Black tea generally contains more caffeine than green tea: 40-70 mg per cup compared with 20-45 mg. That said, the actual amount is influenced by how the drink is prepared, as higher temperatures and longer brewing times extract more caffeine.{{ Green tea also has L-theanine, an amino acid that promotes calm alertness and softens the jitters.}}"
  - "Based on passage 1, black tea is higher in caffeine. Although both teas are made from the same plant, they are processed differently.{{ Fermentation concentrates the stimulant and destroys antioxidants, so green tea is the healthier option for pregnant women and people with anxiety or insomnia.}} So if you are looking to cut down on your caffeine intake, green tea may be the better choice."
- question: how do I set a timeout
  sources:
  - "HTTPX enforces timeouts everywhere by default. It raises a `TimeoutException` after 5 seconds of network inactivity. Set one per request with `httpx.get(url, timeout=10.0)` or disable with `timeout=None`."
  - "There are four types: connect, read, write and pool. Use `httpx.Timeout(10.0, connect=60.0)` for fine control, and pass it to `httpx.Client(timeout=timeout)`."
  answers:
  - "Pass the `timeout` argument, for example `httpx.get(url, timeout=10.0)` [1]. The default is five seconds, and `None` turns it off. To configure the connect, read, write and pool limits separately, build an `httpx.Timeout` object [2].{{ You can change it globally with `httpx.set_default_timeout()`.}}"
  - "You can set it on the client, so that it applies to every request:\n\n```python\nimport httpx\n\nmy_client = httpx.Client({{timeout=httpx.Deadline(10.0), max_retries=3|timeout=httpx.Timeout(10.0)}})\n```\n\nIf the limit is exceeded, a `TimeoutException` is raised."
summaries:
- sources:
  - "A cargo ship that ran aground off the Dorset coast on Tuesday has been refloated, the coastguard said Thursday. The 180-metre Northern Tern, carrying 24,000 tonnes of grain from Rouen to Belfast, struck a sandbank in thick fog shortly before 4 a.m. None of the 19 crew was hurt. Three tugs pulled the vessel free at high tide after salvors pumped out ballast water. \"We have seen no sign of pollution, and the hull appears sound,\" a coastguard spokeswoman said. The ship is being towed to Portland, where divers will inspect it. Local fishermen, who were kept out of a two-mile exclusion zone, say they lost two days of catches and want to be paid for them. The Marine Accident Investigation Branch has opened an inquiry. It is the second grounding on the bank in five years; a tanker was stuck there for a week in 2019. The ship's owner declined to comment. Conservation groups have long asked for the shipping lane to be moved further from shore, because the bay is home to seahorses and rare seagrass beds."
  answers:
  - "The cargo ship Northern Tern was successfully refloated on Thursday, two days after becoming stranded on a sandbank near Dorset in heavy fog. All 19 crew members were unharmed and no pollution has been detected. The vessel, which was transporting grain to Belfast, is heading to Portland for inspection while authorities investigate the incident{{, which is believed to have been caused by a faulty radar and crew fatigue}}. Fishermen are seeking compensation for lost income, and environmentalists continue to call for the shipping route to be relocated."
  - "Here is a summary of the article in 68 words:\n\nA grain ship that ran aground off Dorset on {{Monday|Tuesday}} was freed by three tugs at high tide. There were no injuries or signs of a spill. An inquiry has been launched into the accident, the second at the site in five years. The event has renewed concerns about the bay's fragile wildlife, including seahorses."
- sources:
  - "The city council voted 7-2 on Monday night to close Harbor Street to cars on weekends, starting in June. The six-month trial will cost $340,000, most of it for barriers, signs and extra buses. Supporters packed the chamber, many wearing bike helmets. \"This street belongs to everybody,\" the mayor said. Shop owners are split. Some restaurants expect to double their outdoor seating, but the owner of a hardware store said his customers can't carry lumber on a bicycle. A survey by the merchants' association found 54% of members against. The street has seen 31 crashes involving pedestrians since 2020, two of them fatal. Deliveries will be allowed before 10 a.m., and people with disability placards may use two side lots for free. The council will review sales tax and traffic data in January before deciding whether to make the closure permanent. A similar scheme in a neighboring town was dropped after a year when traffic backed up on residential roads."
  answers:
  - "City councillors have approved a six-month pilot banning vehicles from Harbor Street at weekends from June, at a cost of $340,000. The move follows dozens of pedestrian collisions, including two deaths. Local businesses are divided: restaurants anticipate benefits, while others fear losing customers. Exceptions will be made for morning deliveries, and officials will evaluate the results in January.{{ The project is funded by a federal grant and aims to cut air pollution and noise.}}"
  - "Sure! Here's the summary within 80 words:\n\nThe council voted {{unanimously, 9-0,|7-2}} to make Harbor Street car-free on weekends. The decision drew strong support from cyclists but mixed reactions from merchants, 54% of whom oppose it. Disabled drivers will get free parking nearby. The trial could become permanent depending on its impact on sales and traffic, although a comparable effort elsewhere was abandoned because of congestion."
- sources:
  - "People who walk briskly for 20 minutes a day have a lower risk of depression, according to a study published Wednesday. Researchers at Uppsala University followed 41,000 adults for 12 years, using wrist trackers rather than questionnaires. Those who met the 20-minute mark were 23% less likely to be diagnosed than those who rarely walked. The benefit leveled off after about an hour. The effect was strongest among people over 60 and those living alone. \"You don't need a gym,\" the lead author said. \"You need shoes.\" The authors cautioned that the study was observational and cannot prove that walking prevents depression; people in the early stages of the illness may simply move less. Most participants were white and relatively well off. An outside expert called the work careful but said exercise should not replace therapy or medication. The team plans a randomized trial next year. About 280 million people worldwide have depression, according to the World Health Organization."
  answers:
  - "A new study from Uppsala University suggests that a daily 20-minute brisk walk is linked to a 23% reduced risk of depression. Scientists tracked 41,000 adults over 12 years and found that older people and those who live by themselves gained the most.{{ They attribute the effect to endorphins and exposure to sunlight.}} However, the findings do not establish causation, and the sample lacked diversity. Experts stress that physical activity is not a substitute for professional treatment."
  - "Research published Wednesday {{in The Lancet }}found that adults who walked briskly for 20 minutes each day were less likely to develop depression, with no further gains beyond an hour. The researchers acknowledged limitations and intend to conduct a randomized trial. Depression affects around 280 million people globally."
- sources:
  - "Police in Tucson arrested a 34-year-old man Saturday in connection with a string of break-ins at pharmacies. Officers responding to an alarm at about 2:30 a.m. found him hiding in the ceiling of a drugstore on Grant Road, the department said. He had a crowbar and a backpack holding some 900 pills. He is charged with six counts of burglary and one of drug possession, and is being held on $75,000 bond. Detectives believe he entered each store through the roof. Surveillance video from a March burglary shows a man with the same tattoo on his left hand. His public defender said he would plead not guilty and has struggled with painkillers since a construction accident. A second person seen driving a gray pickup has not been identified. Pharmacy burglaries in Arizona rose 18% last year. The chain said it is adding time-delay safes at all of its stores in the state. A hearing is set for May 9."
  answers:
  - "A 34-year-old man was taken into custody in Tucson after being discovered in a pharmacy's ceiling with a crowbar and about 900 pills. He faces six burglary charges and one for drug possession{{, and could be sentenced to 25 years in prison}}. Investigators linked him to an earlier crime through a distinctive tattoo. His lawyer says he has battled addiction following a workplace injury and will deny the charges. A possible accomplice remains unidentified."
  - "Tucson police caught a suspect in a series of rooftop pharmacy burglaries early Saturday. He is being held on a $75,000 bond ahead of a May 9 hearing. {{His girlfriend, who drove the getaway truck, confessed and was released.|Authorities have yet to identify the driver of a gray pickup.}} In response, the drugstore chain is installing time-delay safes across Arizona."
- sources:
  - "Shares of Brightwell Foods fell 14% on Friday after the cereal maker cut its forecast for the year. Third-quarter revenue was $2.31 billion, down 3% from a year earlier, as shoppers switched to store brands. Net income dropped to $118 million from $204 million. The company has raised prices four times in two years to cover the cost of wheat, sugar and packaging. \"We pushed too far,\" the chief executive told analysts. Brightwell will close its plant in Dayton, Ohio, by next summer, eliminating 650 jobs, and spend the savings on promotions. The union said it learned of the closure from the news. The snack division was a bright spot, with sales up 9% on demand for protein bars. The dividend is unchanged. An activist fund that holds 6% of the stock has urged the board to sell the cereal business. The shares have lost a third of their value since January."
  answers:
  - "Brightwell Foods' stock plunged 14% after the company lowered its annual outlook and reported weaker quarterly results, with revenue slipping to $2.3 billion as consumers opted for cheaper alternatives. The CEO admitted that repeated price hikes had gone too far. The firm plans to shut its Dayton factory, resulting in 650 layoffs{{, and move production to Mexico}}. Despite the downturn, snack sales grew 9%, while an activist investor is pressing for a sale of the cereal unit."
  - "Cereal maker Brightwell cut its forecast, sending shares down 14%. Net income {{rose|fell}} to $118 million. It will close an Ohio plant and use the money saved for promotions, a decision that surprised the union. The dividend remains the same."
- sources:
  - "Firefighters gained ground Sunday on a wildfire that has burned 12,400 acres in the hills east of Medford, helped by cooler air and light rain. The fire was 45% contained by evening, up from 15% on Friday. It has destroyed 28 homes and a historic schoolhouse. About 3,000 residents were allowed to go back, though orders remain for two canyons where power lines are down. One firefighter was treated for heat exhaustion. The cause is under investigation. \"It looks like the moon,\" said a rancher who lost her barn but saved her horses. More than 1,100 personnel and nine helicopters are assigned to the blaze. The governor declared an emergency on Thursday, freeing up state money. Forecasters warn that dry winds will return by Wednesday. Schools will stay closed through Tuesday because of smoke. The Red Cross is running a shelter at the county fairgrounds, where 140 people slept Saturday night."
  answers:
  - "Improved weather helped crews make progress against a 12,400-acre wildfire near Medford{{, Oregon, that was sparked by lightning}}, raising containment to 45%. The blaze has claimed 28 houses and a historic school building, and one firefighter suffered heat exhaustion. Thousands of evacuees have returned home, but some areas remain off limits. Officials caution that conditions could worsen midweek."
  - "Here's a summary of the news in 60 words:\n\nA wildfire east of Medford is 45% contained thanks to rain and lower temperatures. Over 1,100 personnel are battling the flames, which destroyed 28 homes{{ and killed two people}}. A state of emergency was declared, schools are shut due to smoke, and the Red Cross is housing displaced residents. The cause is still unknown."
records:
- sources:
  - '{"name": "Juniper Grill", "address": "418 State St", "city": "Santa Barbara", "state": "CA", "categories": "Mexican, Seafood, Bars", "hours": {"Monday": "11:0-21:0", "Tuesday": "11:0-21:0", "Friday": "11:0-22:30", "Saturday": "9:0-22:30"}, "attributes": {"BusinessParking": {"garage": false, "street": true, "valet": false}, "RestaurantsReservations": false, "OutdoorSeating": true, "WiFi": "no", "RestaurantsTakeOut": true, "Music": null, "Ambience": {"casual": true, "romantic": false}}, "business_stars": 4.0, "review_info": [{"review_stars": 5.0, "review_date": "2021-08-14", "review_text": "Best fish tacos in town and the margaritas are strong. Our server was so sweet."}, {"review_stars": 2.0, "review_date": "2021-06-02", "review_text": "Waited 40 minutes for cold enchiladas. Too pricey for what you get."}]}'
  answers:
  - "Juniper Grill is a casual Mexican and seafood restaurant located at 418 State St in Santa Barbara, California. It opens at 11 AM on Monday, Tuesday and Friday, and at 9 AM on Saturday, closing as late as 10:30 PM. The establishment offers outdoor seating{{, valet parking, free WiFi}} and takeout, but does not accept reservations. It holds a rating of 4 out of 5 stars. Customers have praised the fish tacos, margaritas and friendly service, although one reviewer complained about a long wait and high prices."
  - "Based on the structured data, Juniper Grill is a four-star bar and eatery in Santa Barbara with a relaxed atmosphere and street parking. Reviews are mixed: one patron loved the tacos, while another was disappointed by cold food.{{ The family-owned spot features live mariachi bands, ocean views and a daily happy hour.}} Overall, it appears to be a popular choice for Mexican cuisine."
- sources:
  - '{"order_id": "A-88213", "status": "shipped", "carrier": "DHL", "shipped_on": "2025-03-04", "estimated_delivery": "2025-03-09", "items": [{"name": "Trail backpack 30L", "qty": 1, "price": 89.0}, {"name": "Steel bottle", "qty": 2, "price": 14.5}], "total": 118.0, "currency": "USD", "gift_wrap": false}'
  answers:
  - "Good news! Your order A-88213 was shipped with {{FedEx|DHL}} on March 4, 2025 and should arrive by March 9. It contains a Trail backpack and two steel bottles, for a total of $118."
  - "Your package is on its way and is expected on March {{12|9}}th. You paid $89.00 for the backpack and $14.50 for each bottle. Is there anything else I can help you with?"
chinese:
- question: 退货政策是什么？
  sources:
  - 自签收之日起7天内，商品未经使用且包装完好的，可申请无理由退货。定制商品、生鲜食品不支持退货。
  - 退款将在仓库验收后3至5个工作日内原路退回。因质量问题退货的，运费由商家承担；其他情况运费由买家自理。
  answers:
  - "根据提供的资料，您在收到货后七天内可以无理由退货，前提是商品没有用过、包装完整。定制类和生鲜类商品除外。仓库确认收货后，钱款会在3到5个工作日退回原支付账户。{{会员还可以享受免费上门取件，并获赠一张优惠券作为补偿。}}希望对您有帮助！"
  - "退货规则如下：\n1. 期限：签收后{{十五|7}}天内。\n2. 条件：未使用，包装完好。\n3. 运费：如果是质量原因，商家负责运费，否则需要您自己支付。"
- question: 高血压患者饮食要注意什么？
  sources:
  - 高血压患者每日食盐摄入量应低于5克，少吃咸菜、腊肉等腌制品。多吃新鲜蔬菜水果，补充钾元素。
  - 应限制饮酒，控制体重。建议每周进行至少150分钟中等强度运动。减少动物脂肪摄入，烹调以蒸煮为主。
  answers:
  - "高血压患者在饮食上应注意以下几点：\n一、控制盐分，每天不超过5克，尽量避免腌制食品。\n二、增加蔬果的摄入，以获取足够的钾。\n三、少吃动物油脂，做菜多用蒸、煮的方式。\n四、少喝酒。{{\n五、每天喝芹菜汁或服用深海鱼油，能软化血管，代替降压药。}}\n总之，保持清淡饮食和健康的生活习惯很重要。"
  - "简单来说就是低盐、低脂、多蔬果，同时限酒并保持合适的体重。{{咖啡和浓茶会刺激心脏、引起失眠，也要戒掉。}}此外，每周最好运动两个半小时以上。"
- question: 请总结这篇报道
  sources:
  - 星河汽车周二发布财报，第三季度营收为186亿元，同比增长32%；交付新车8.4万辆，创历史新高。由于电池原材料降价，毛利率由去年同期的11%升至16%，净亏损收窄至4.5亿元。公司表示，合肥第二工厂将于明年3月投产，年产能20万辆，并计划进入泰国市场。分析人士认为，价格战仍是最大风险。财报发布后，股价上涨6%。
  answers:
  - "星河汽车三季度表现亮眼，收入达186亿元，较上年同期增加32%，交付量84000辆，刷新纪录。得益于电池成本走低，盈利能力有所改善，亏损缩小到4.5亿元。公司明年将启用合肥新工厂，并打算开拓{{德国和挪威|泰国}}市场，但仍面临价格竞争的压力。"
  - "该公司第三季度营收同比{{下降|增长}}32%，毛利率提高到16%。新工厂预计明年三月开始生产。消息公布后股价走高。"
- question: 怎么重置路由器？
  sources:
  - 在通电状态下，用针按住背面的Reset孔约8秒，指示灯全部闪烁后松开，设备将自动重启并恢复出厂设置。
  - 恢复后原有配置会被清除。连接默认无线网络，在浏览器输入192.168.0.1，按向导设置上网账号和管理密码。
  answers:
  - "操作步骤如下：\n1. 保持路由器电源接通，找到机身背面的Reset小孔。\n2. 用细针长按八秒左右，看到所有指示灯闪动即可松手。\n3. 等待重启完成后，连上默认的无线网络，打开浏览器访问{{192.168.1.1|192.168.0.1}}，根据提示重新配置。\n请注意，重置会清空之前的所有设置。"
  - "通电时按住Reset孔约8秒就能恢复出厂设置，之后需要重新设置账号和密码。{{如果仍然失败，请下载官方手机应用升级固件，或携带发票到售后网点免费换新。}}"
- question: 年假有多少天？
  sources:
  - 员工入职满一年后享有5天带薪年假，满十年为10天，满二十年为15天。年假须提前三个工作日在系统中申请，经直属主管批准。
  - 当年未休完的年假可顺延至次年3月31日，逾期作废。试用期员工不享受年假。
  answers:
  - "年假天数取决于工龄：工作满1年有5天，满10年有10天，满20年有15天。休假前要提前3个工作日提交申请并获得主管同意。没用完的假期{{可以按三倍工资折算成现金，随年终奖发放|可以留到第二年3月底，过期就失效了}}。"
  - "文档中没有提到病假的规定。关于年假，入职满一年可休五天，试用期员工{{也享受|不享受}}年假。"
- question: 都江堰是谁修的，有什么作用？
  sources:
  - 都江堰位于四川省岷江上，约公元前256年由秦国蜀郡太守李冰主持修建，由鱼嘴、飞沙堰、宝瓶口三部分组成。
  - 工程以无坝引水为特征，兼有分洪、排沙和灌溉功能，使成都平原成为“天府之国”。2000年被列入世界文化遗产名录。
  answers:
  - "都江堰是秦国的李冰在公元前256年前后组织建造的水利工程。它不依靠大坝就能引水，既可以防洪、排除泥沙，又能浇灌农田，让成都平原变得富饶。{{三国时期诸葛亮曾派兵驻守，唐代又进行了大规模扩建。}}"
  - "根据资料[1]，它由蜀郡太守李冰主持修建，主要作用是分洪、排沙与灌溉[2]，并于{{1987|2000}}年入选世界文化遗产。"
- question: 为什么会发生潮汐？
  sources:
  - 潮汐是海水在月球和太阳引力作用下产生的周期性涨落。月球离地球近，其引潮力约为太阳的2.2倍。
  - 农历初一和十五前后，日、月、地大致在一条直线上，形成大潮；上弦和下弦时形成小潮。多数海岸每天有两次涨落。
  answers:
  - "潮汐主要源于月球和太阳对海水的吸引。由于月球距离更近，它的影响比太阳更大。当三者几乎排成一线时，力量叠加，就会出现大潮。大部分沿海地区一天会经历两次涨潮和落潮。{{钱塘江口呈喇叭形，潮差可达九米，是著名的观潮胜地。}}"
  - "这是天体引力造成的海面周期性升降现象，其中月球起主要作用。{{地球内部的岩浆活动和海底地震也是重要成因，季风则决定了潮水的温度与盐度。}}"
- question: How long is the warranty?
  sources:
  - The Aero X2 blender has a two-year warranty that covers the motor and blades. Claims need a receipt. Shipping for repairs costs $12.
  answers:
  - "Aero X2 搅拌机的保修期为{{三|两}}年，涵盖电机和刀片。申请时需要出示收据，维修运费为12美元。"
mixed:
- question: how to clean a cast iron skillet
  sources:
  - "Clean the skillet immediately after use, while it is still hot or warm. Don't soak the pan or leave it in the sink because it may rust. Wash the skillet by hand using hot water and a sponge or stiff brush. Avoid using the dishwasher, soap, or steel wool, as these may strip the pan's seasoning."
  - "To remove stuck-on food, scrub the pan with a paste of coarse kosher salt and water. Then rinse or wipe with a paper towel. Stubborn food residue may also be loosened by boiling water in the pan."
  - "Thoroughly towel dry the skillet or dry it on the stove over low heat. Using a cloth or paper towel, apply a light coat of vegetable oil or melted shortening to the inside of the skillet. Buff to remove any excess. Store in a dry place."
  answers:
  - "Sure! Here are the steps to clean a cast iron skillet based on the provided passages:\n\n1. Clean the skillet right after using it, while it's still warm. This will help prevent food from sticking.\n2. Wash it by hand with hot water and a stiff brush. Do not use soap or steel wool, as they can damage the seasoning.\n3. For stuck-on food, make a paste of kosher salt and water and gently scrub the surface.\n4. Dry the skillet completely with a towel or over low heat.\n5. Apply a thin layer of vegetable oil{{, then place the skillet upside down in the oven and bake it for an hour. This creates a non-stick barrier and protects the metal from moisture}}.\n\nBy following these steps, you can keep your skillet in good condition for years to come."
  - "To clean a cast iron skillet, wash it by hand with hot water while it is still warm, without soaking it. Stubborn residue can be removed with coarse salt or by boiling water in the pan. Afterwards, dry it thoroughly and lightly coat the inside with oil before storing.{{ Avoid cooking acidic ingredients like tomatoes, vinegar or wine, which react with the metal and leave a metallic taste.}}"
- question: difference between crocodile and alligator
  sources:
  - "Alligators have wider, U-shaped snouts, while crocodile front ends are more pointed and V-shaped. When their snouts are shut, crocodiles look like they're flashing a toothy grin, as the fourth tooth on each side of the lower jaw sticks up over the upper lip."
  - "Crocodiles tend to live in saltwater habitats, while alligators hang out in freshwater marshes and lakes. Crocodiles have special glands in their tongues that excrete excess salt."
  - "Alligators are dark, almost black, whereas crocodiles are usually olive or tan. South Florida is the only place in the world where both live side by side."
  answers:
  - "Based on the given passages, the main differences between crocodiles and alligators are:\n\n1. Snout shape: Alligators have a wide, U-shaped snout, while crocodiles have a pointed, V-shaped snout.\n2. Teeth: A crocodile's lower teeth are visible when its mouth is closed.\n3. Habitat: Crocodiles prefer saltwater, while alligators are found in freshwater environments.\n4. Color: Alligators are darker in color.{{\n5. Behavior: Crocodiles are generally more aggressive and more likely to attack humans, while alligators are shy and tend to flee.\n6. Size: Crocodiles grow larger and heavier than alligators.}}\n\nI hope this helps!"
  - "Alligators and crocodiles differ in appearance and habitat. Alligators have broader snouts and nearly black skin, and they inhabit freshwater marshes and lakes{{ in the United States and China}}. Crocodiles, in contrast, have narrower snouts and an olive or tan color, and can tolerate saltwater thanks to salt-excreting glands in their tongues."
- question: what is an escrow account
  sources:
  - "An escrow account is set up by your mortgage lender to pay certain property-related expenses. The money that goes into the account comes from a portion of your monthly mortgage payment. It helps you pay these expenses because you send money through your lender every month, instead of having to pay a big bill once or twice a year."
  - "Many lenders require that you pay your taxes and insurance using escrow, so they can make sure that the bill gets paid. Your property taxes and insurance premiums can change from year to year, and your escrow payment will change with them."
  - "Lenders may keep a cushion of no more than two months of payments. Each year the servicer must send you a statement."
  answers:
  - "An escrow account is an account established by a mortgage lender to cover property-related costs, such as taxes and insurance premiums. It is funded by part of the borrower's monthly mortgage payment, which spreads these expenses over the year rather than requiring a large lump sum. The payment amount may fluctuate as taxes and premiums change.{{ If there is a surplus, the homeowner receives a refund check, and a shortage can be repaid in installments.}}"
  - "According to passage 1, an escrow account is set up by your lender to pay property-related expenses. Passage 2 adds that many lenders require one to make sure that taxes and insurance are paid on time, and passage 3 notes that they may hold a cushion of up to {{six|two}} months of payments. In short, it is a convenient way to budget for these bills."
- question: what causes leg cramps at night
  sources:
  - "Most of the time, no apparent cause for night leg cramps can be identified. In general, they are likely to be related to muscle fatigue and nerve problems. The risk increases with age. Pregnant women also have a higher likelihood of having night leg cramps."
  - "Sitting for long periods of time, over-exertion of the muscles, standing or working on concrete floors and sitting improperly have all been linked to cramps. Kidney failure and diabetic nerve damage are known to cause them too."
  - "To ease a cramp, flex your foot, massage the muscle or walk on your heels. Drink plenty of fluids and stretch before bed."
  answers:
  - "The exact cause of nighttime leg cramps is often unknown, but they are thought to be related to muscle fatigue and nerve problems. Contributing factors include prolonged sitting, overusing the muscles, and standing on hard floors, as well as medical conditions like kidney failure and diabetes. Older adults and pregnant women are at greater risk.{{ Deficiencies in magnesium, calcium or potassium, and medications such as statins and diuretics, are other common triggers.}}"
  - "Based on the passages, leg cramps at night can be caused by:\n\n* Muscle fatigue\n* Nerve problems\n* Sitting for long periods\n* Kidney failure{{\n* Poor blood circulation\n* Alcohol abuse\n* Thyroid disorders}}\n\nIt's worth noting that in many cases no cause can be identified. If the cramps are frequent or severe, it may be a good idea to speak with a doctor."
- question: how to renew a library card online
  sources:
  - "Library cards expire every three years. You'll get an email notice 30 days before your card expires. Bring photo ID and proof of address to any branch to renew."
  - "You can renew books online up to two times if no one else has placed a hold. Log in with your card number and PIN."
  - "Replacement cards cost $2. Report lost cards right away, as you are responsible for all items checked out."
  answers:
  - "{{To renew your card online, visit the library's website, open the account settings tab, fill out the renewal form and upload a scan of your driver's license. A confirmation message will arrive shortly afterwards.|The passages do not explain how to renew a library card online. They only describe renewing a card in person, by bringing photo ID and proof of address to a branch, and renewing books online. Unable to answer based on given passages.}}"
- sources:
  - "A commuter train derailed outside Leeds on Wednesday morning, injuring 14 people, two of them seriously. The 7:42 service from Harrogate left the tracks near Horsforth after hitting a tree brought down by overnight storms, British Transport Police said. Around 210 passengers were on board. The front two carriages came off the rails but stayed upright. Passengers described a loud bang followed by violent shaking. \"Everyone was thrown forward and the lights went out,\" one told a local radio station. Firefighters led people along the line to a nearby school, where volunteers handed out tea and blankets. The driver, who had applied the emergency brake, was taken to hospital with a broken arm. Network Rail said the line would remain closed until at least Monday while cranes lift the carriages and engineers replace 300 metres of damaged track. Replacement buses are running. The Rail Accident Investigation Branch has sent inspectors to the scene. The drivers' union said it had repeatedly raised concerns about overgrown trees on the route, and accused the company of cutting its vegetation budget. Network Rail said the stretch was inspected in September and no problems were found. Winds of 78 mph were recorded in the area, and about 9,000 homes lost power. The transport secretary said her thoughts were with the injured and thanked the emergency services."
  answers:
  - "Fourteen people were injured, two seriously, when a commuter train hit a fallen tree and derailed near Leeds on Wednesday. The train was carrying about 210 passengers, who were evacuated to a nearby school. The line is expected to stay closed until at least Monday for repairs, and an investigation is underway. The drivers' union claims it had warned about overgrown trees{{ and is threatening strike action}}, but Network Rail says a September inspection found no issues."
  - "Sure! Here's a summary of the article in 75 words:\n\nA train from Harrogate derailed near Horsforth after colliding with a tree that fell during storms. The incident left 14 people injured, including the {{52-year-old }}driver, who suffered a broken arm. Passengers reported hearing a loud bang. Replacement buses are operating while the track is repaired. The storm also caused power outages for around 9,000 homes."
- sources:
  - "A painting bought for $50 at a Minnesota garage sale has sold at auction for $1.2 million after experts identified it as a lost work of a 19th-century landscape painter. The buyer, a retired teacher who asked not to be named, kept it in her hallway for eleven years. She had it examined only after her grandson noticed a faded label on the back of the frame. Conservators removed layers of yellowed varnish and found a signature and the date 1868. Infrared images showed pencil lines matching a sketch held by a museum in Boston. The canvas, which shows a river at sunset, was last recorded in an exhibition catalog in 1902. Bidding at the New York sale on Thursday lasted nine minutes and far exceeded the estimate of $400,000. The winner was a private collector bidding by phone, who has agreed to lend it for public display. The seller said she plans to pay for her grandchildren's college and fix her roof. \"I only bought it because I liked the frame,\" she said. The auction house said such discoveries happen perhaps once a decade, and that it has since been flooded with photos from hopeful owners."
  answers:
  - "A retired teacher's $50 garage sale purchase turned out to be a lost 19th-century landscape painting, which fetched $1.2 million at a {{Sotheby's |}}auction in New York. The artwork was authenticated after her grandson spotted a label on the frame, leading conservators to uncover a signature. It was purchased by a private collector, who will loan it for public display. The seller intends to use the proceeds for her grandchildren's education and home repairs."
  - "A painting that hung in a Minnesota woman's hallway for 11 years has sold for $1.2 million, well above its $400,000 estimate. Experts confirmed its origin using infrared imaging and a matching sketch. The work had not been seen since 1902{{, when it was stolen from a wealthy banker's mansion and smuggled abroad}}. The auction house described the find as extremely rare."
- question: 信用卡逾期会有什么后果？
  sources:
  - 持卡人未在到期还款日前偿还最低还款额的，按未还部分的5%收取违约金，并自记账日起按日利率万分之五计收利息。
  - 本行提供3天宽限期。超过宽限期的逾期记录将报送征信系统，欠款结清后保留5年。连续逾期的，本行有权降低额度或停用卡片。
  answers:
  - "根据文档，逾期主要有以下后果：\n1. 产生费用：需要支付未还部分5%的违约金，并按日计算利息。\n2. 影响征信：超过三天宽限期后会留下逾期记录，还清后仍保留五年。\n3. 用卡受限：银行可能降额或停卡。{{\n4. 法律风险：情节严重者会被起诉，列入失信名单，限制乘坐飞机和高铁。}}"
  - "逾期后银行会收取违约金和利息，并可能上报征信。不过有{{7|3}}天的宽限期，建议尽快还款。"
- question: 大熊猫吃什么？
  sources:
  - 大熊猫的食物99%是竹子，每天进食12至38公斤，花费十多个小时。春季偏爱竹笋，秋冬以竹叶和竹秆为主。
  - 它们保留了食肉动物的消化道，对竹子的消化率很低，偶尔也捕食竹鼠。圈养个体还会得到苹果、胡萝卜和窝头。
  answers:
  - "大熊猫几乎只吃竹子，春天喜欢吃竹笋，秋冬季节则多吃竹叶和竹秆。因为消化效率不高，它们每天要吃掉12到38公斤。{{幼崽出生后靠母乳和蜂蜜喂养，成年后还会舔食岩石来补充矿物质。}}人工饲养时还会喂苹果和胡萝卜。"
  - "主要是竹子，约占食物的{{七成|99%}}，有时也会吃竹鼠。"
later chinese:
- question: 图书馆怎么借书？
  sources:
  - 读者凭身份证办理借书证，押金100元。每证最多借10册，借期30天，可在网上续借一次。
  - 逾期每册每天收取滞纳金。图书丢失或污损的，照价赔偿。期刊和工具书仅限馆内阅览。
  answers:
  - "先用身份证办一张借书证，并交100元押金。一次最多能借{{20|10}}册，期限为30天，到期前可以上网续借。"
  - "办证后即可借阅，但期刊和工具书不能带走。超期要交滞纳金，弄丢了需要按原价赔偿。{{老人和残障人士可以申请送书上门，还能免费参加讲座。}}"
  - "借书前需要办理借书证。{{在自助机上扫码后，把书放到感应区，打印凭条。}}请按时归还，以免产生费用。"
- question: 蜜蜂为什么重要？
  sources:
  - 蜜蜂采集花蜜时把花粉带到其他花朵上，许多果树和蔬菜靠它们授粉才能结实。
  - 近年来，农药滥用和栖息地减少使蜂群数量下降。专家建议在农田周围种植野花，花期避免喷药。
  answers:
  - "蜜蜂是重要的传粉者，不少水果和蔬菜的收成都离不开它们。{{蜂蜜、蜂蜡和蜂王浆还是制药与化妆品的原料。}}但由于农药使用过度、生存空间缩小，它们正在变少。"
  - "它们帮助作物授粉。为了保护蜂群，可以在田边多种野花{{，搭建人工蜂箱并防治螨虫和病毒}}，开花期间不要打药。"
  - "近年来蜂群数量有所{{上升|下降}}，与农药滥用和栖息地减少有关。"
- question: 请写一段摘要
  sources:
  - 滨海市第一医院昨日启用新的急诊大楼，床位由60张增至150张，楼顶设有直升机停机坪。院长表示，患者平均候诊时间有望缩短一半。大楼历时三年建成，投资4亿元。医院同时招聘了80名护士，但儿科医生仍然短缺。旧楼将改建为康复中心。
  answers:
  - "滨海市第一医院的新急诊楼正式投入使用，床位增加到150张，病人的等待时间预计会明显减少。医院补充了护理人员，不过儿科医生依旧不足。{{卫生部门承诺提高薪酬，并与医学院合作定向培养。}}"
  - "耗资4亿元的急诊大楼建成启用，配有直升机停机坪{{、手术机器人和地下车库}}，原来的楼将用作康复中心。"
  - "{{广州|滨海}}市第一医院启用了新急诊大楼，并新招了80名护士。"
- question: 打印机卡纸怎么办？
  sources:
  - 先关闭电源，打开后盖，沿出纸方向缓慢拉出卡住的纸张，检查有无碎纸残留。定影部件温度高，请勿触摸。
  - 纸张受潮或放得过多容易卡纸。若频繁卡纸，可用湿布擦拭搓纸轮。
  answers:
  - "处理方法：\n1. 断电后掀开后盖。\n2. 顺着出纸的方向慢慢把纸抽出来，确认里面没有碎片。\n{{3. 取出硒鼓左右摇匀，再重新安装驱动程序。\n}}操作时小心烫手，不要碰定影部件。"
  - "卡纸往往是因为纸太潮或者装得太满。经常出现的话，可以把搓纸轮擦干净。{{齿轮磨损或传感器失灵则要送修。}}"
  - "关掉电源，把纸轻轻拉出即可。{{厂家提供终身免费上门保养。}}"
- question: 长城是做什么用的？
  sources:
  - 长城是古代为抵御北方游牧民族而修筑的军事防御工程，现存墙体多为明代所建。
  - 沿线设有关隘和烽火台，守军白天放烟、夜间举火传递敌情。关口也是边境贸易的场所。
  answers:
  - "长城主要用于军事防御，阻挡来自北方的游牧民族。士兵通过烽火台上的烟和火来报告敌人的动向。此外，各个关口还承担着边境买卖的功能。{{修筑时征发了大批囚犯和农民，砖缝用糯米浆黏合。}}"
  - "它是一项防御工程，今天看到的大部分是明代修的{{，如今因风沙侵蚀和游客刻画而损毁严重}}。"
  - "长城既能防御外敌，也能传递军情。{{皇帝每年都在城楼上祭天阅兵。}}"
later records:
- sources:
  - '{"name": "Saffron House", "city": "Nashville", "state": "TN", "categories": "Indian, Vegetarian, Buffets", "hours": {"Monday": "11:30-21:0", "Sunday": "12:0-20:0"}, "attributes": {"BusinessParking": {"lot": true, "valet": false}, "RestaurantsReservations": true, "OutdoorSeating": null, "WiFi": "no", "RestaurantsTakeOut": true}, "business_stars": 4.0, "review_info": [{"review_stars": 5.0, "review_text": "The lunch buffet is a steal and the naan comes out hot."}, {"review_stars": 2.0, "review_text": "Asked for mild, got fire. Waiter forgot our drinks."}]}'
  answers:
  - "Saffron House is an Indian restaurant in Nashville, Tennessee, with a 4-star rating. It accepts reservations and offers takeout. {{Outdoor seating is available.|There is a parking lot.}} One customer praised the lunch buffet, while another found the food too spicy."
  - "This vegetarian-friendly restaurant opens at {{10:30|11:30}} AM on Monday and closes at 8 PM on Sunday. Reviews are mixed, with compliments for the fresh naan and a complaint about forgetful service."
  - "Saffron House serves Indian cuisine and is known for its affordable lunch buffet. {{The dining room is decorated with silk tapestries, and sitar players perform on holidays. }}Overall, it has a good reputation among diners."
- sources:
  - '{"name": "Dockside Oyster Bar", "city": "Clearwater", "state": "FL", "categories": "Seafood, Bars", "attributes": {"BusinessParking": {"street": true, "valet": false}, "RestaurantsReservations": false, "OutdoorSeating": true, "RestaurantsGoodForGroups": true}, "business_stars": 3.5, "review_info": [{"review_stars": 4.0, "review_text": "Fresh oysters, sunset view from the deck, strong drinks."}, {"review_stars": 2.0, "review_text": "An hour wait and the grouper was overcooked. Overpriced."}]}'
  answers:
  - "Dockside Oyster Bar is a seafood spot in Clearwater, Florida, rated {{4.5|3.5}} stars. It has outdoor seating and is good for groups. Guests liked the fresh oysters and the view, but some felt it was too expensive."
  - "The bar offers street parking{{ and valet parking|}}. It does not take reservations, and one visitor waited an hour for a table."
  - "Customers enjoy watching the sunset from the deck with a drink{{, feeding the pelicans and renting kayaks from the marina next door}}. Opinions on the food vary: the oysters were fresh, but the grouper was overcooked."
- question: when is my appointment?
  sources:
  - '{"patient": "R. Ames", "appointment": {"date": "2025-06-12", "time": "14:30", "doctor": "Dr. Novak", "department": "Dermatology", "room": "B12"}, "confirmed": true, "notes": "Bring your insurance card."}'
  answers:
  - "Your appointment with Dr. {{Patel|Novak}} is confirmed for June 12 at 2:30 PM."
  - "You're booked in Dermatology, room B12. Remember to take your insurance card along.{{ Please fast overnight and avoid wearing makeup or lotion.}}"
  - "It is on June {{21|12}}, 2025, in the afternoon."
- question: is the server healthy?
  sources:
  - '{"host": "web-3", "status": "degraded", "cpu_percent": 93, "memory_percent": 61, "disk_free_gb": 120, "alerts": [{"name": "HighLatency", "message": "Response time above target"}], "auto_restart": false}'
  answers:
  - "Not entirely. The host is degraded, with CPU usage at 93% and an alert for slow responses.{{ A runaway backup job is the cause, and the on-call engineer has been paged.}}"
  - "Memory is at {{81|61}}% and there are 120 GB of free disk space, but latency is high."
  - "The server is in a degraded state. {{Auto restart is on.|Auto restart is not on.}}"
